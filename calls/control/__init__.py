"""The control protocol's actions, for `bridgectl`, Telegram and any other client."""
