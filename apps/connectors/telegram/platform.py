from apps.connectors.chat.actor_ids import ActorIds
from apps.connectors.chat.platform import Credential, Listening, Platform
from apps.connectors.telegram import buttons, files, receiving, setup, updates
from apps.connectors.telegram.api import TELEGRAM
from apps.connectors.telegram.chat import TelegramChat
from apps.connectors.telegram.presenter import TelegramPresenter

PLATFORM = Platform(
    name=TELEGRAM,
    credentials=(Credential("bot_token", "Bot token", "BotFather sends it when you create the bot."),),
    actor_ids=ActorIds(r"-?\d+", "numeric user ids, not usernames"),
    check=setup.check,
    route=receiving.ROUTE,
    receive=receiving.receive,
    listening=Listening(needed=lambda _: True, run=receiving.listen),
    parse=updates.parse,
    answer_press=buttons.answer_press,
    download=files.download,
    chat=TelegramChat,
    presenter=TelegramPresenter,
    open_to_strangers=True,
    check_secret=receiving.check_secret,
)
