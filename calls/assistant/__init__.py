"""Conversations with the account's language model, on the page, in Telegram or in a call."""
