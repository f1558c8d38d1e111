from collections.abc import Callable

from apps.connectors.chat.types import Address
from apps.connectors.models import Connector, Kind
from apps.native.presenter import Presenter
from apps.native.slack import SlackPresenter
from apps.native.teams import TeamsPresenter
from apps.native.telegram import TelegramPresenter

PRESENTERS: dict[str, Callable[[Connector, Address], Presenter]] = {
    Kind.SLACK: SlackPresenter,
    Kind.TELEGRAM: TelegramPresenter,
    Kind.TEAMS: TeamsPresenter,
}
