"""Every setting comes from the environment. docs/settings.md lists the variables."""

from formation.settings.api import *  # noqa: F403
from formation.settings.database import *  # noqa: F403
from formation.settings.product import *  # noqa: F403
from formation.settings.web import *  # noqa: F403
