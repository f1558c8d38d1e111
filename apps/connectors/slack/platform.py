from apps.connectors.chat.actor_ids import ActorIds
from apps.connectors.chat.platform import Credential, Listening, Platform
from apps.connectors.slack import buttons, events, files, setup, socket_mode, threads
from apps.connectors.slack.api import SLACK
from apps.connectors.slack.chat import SlackChat
from apps.connectors.slack.presenter import SlackPresenter

PLATFORM = Platform(
    name=SLACK,
    credentials=(
        Credential("bot_token", "Bot token", "Under OAuth & Permissions. It starts with xoxb-."),
        Credential("signing_secret", "Signing secret", "Under Basic Information."),
        Credential(
            "app_token", "App token", "Only for Socket Mode. It starts with xapp-.", turns_on="Socket Mode"
        ),
    ),
    actor_ids=ActorIds(r"[A-Z0-9]+", "member ids such as U012AB3CD, not names"),
    check=setup.check,
    set_up_context=setup.context,
    route="/slack/{id}/events",
    receive=events.receive,
    verified_by="signing_secret",
    response=events.response,
    listening=Listening(
        needed=lambda connector: bool(connector.credential("app_token")), run=socket_mode.listen
    ),
    parse=events.parse,
    answer_press=buttons.answer_press,
    download=files.download,
    earlier_messages=threads.earlier_messages,
    chat=SlackChat,
    presenter=SlackPresenter,
    previews_in_groups=True,
    has_scope=True,
)
