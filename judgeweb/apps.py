from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "judgeweb"

    def ready(self) -> None:
        # These make ours the Celery app that `shared_task` binds to, and register the `any` lookup.
        import judgeweb.celery
        import judgeweb.sql  # noqa: F401
