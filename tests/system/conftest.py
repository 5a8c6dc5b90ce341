from tests.system.world import world  # noqa: F401
