from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "judgeweb"

    def ready(self) -> None:
        # Makes ours the Celery app that `shared_task` binds to.
        import judgeweb.celery  # noqa: F401
