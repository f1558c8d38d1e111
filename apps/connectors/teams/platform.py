from apps.connectors.chat.actor_ids import ActorIds
from apps.connectors.chat.platform import Credential, Platform
from apps.connectors.teams import activities, auth, buttons, files, setup
from apps.connectors.teams.chat import TEAMS, TeamsChat
from apps.connectors.teams.presenter import TeamsPresenter

PLATFORM = Platform(
    name=TEAMS,
    credentials=(
        Credential("app_id", "App id", "The bot's Microsoft App ID."),
        Credential("app_password", "App password", "The value of a client secret, not its id."),
        Credential("tenant_id", "Tenant id", "The directory in which the app is registered."),
    ),
    actor_ids=ActorIds(r"[0-9a-f-]{36}|\d+:\S+", "Entra object ids in lower case, not names or addresses"),
    check=setup.check,
    route="/teams/{id}/messages",
    receive=auth.receive,
    verified_by="app_id",
    parse=activities.parse,
    answer_press=buttons.answer_press,
    download=files.download,
    chat=TeamsChat,
    presenter=TeamsPresenter,
    has_scope=True,
)
