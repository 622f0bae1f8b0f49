from django.apps import AppConfig


class CallsConfig(AppConfig):
    name = "calls"

    def ready(self) -> None:
        import calls.assistant.answering
        import calls.monitoring.events
        import calls.revoking
        import calls.rings.receivers
        import calls.telegram.binding
        import calls.telegram.rings
        import calls.telephone.receivers  # noqa: F401
