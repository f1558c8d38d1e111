"""Replies and notices on a chat platform: part by part, and resumed wherever the last try stopped."""

import asyncio

from django.db.models import Q

from apps.connectors.chat import errors
from apps.connectors.chat.types import Content
from apps.connectors.platforms import PLATFORMS
from apps.delivery import outbox, parts
from apps.delivery.models import Delivery, DeliveryPart
from apps.delivery.outbox import Claim
from apps.delivery.outcomes import Postponed, Undeliverable, Withheld
from apps.delivery.wording import CONFIRMATION_CLOSED, markdown_of
from apps.native.actions import set_status
from apps.native.cleanup import live_previews, remove_previews, replace_preview
from apps.native.models import Preview
from formation.database import in_thread, persistently

# Only these come after a run's last preview. Progress never touches one.
_LAST_WORDS = (Delivery.Kind.REPLY, Delivery.Kind.RUN_FAILED, Delivery.Kind.RUN_CANCELLED)
_TRIES_AT_REPLACING = 3


async def send_to_chat(claim: Claim) -> None:
    try:
        await _ChatDelivery(claim, await in_thread(_with_address, claim)).send()
    except errors.Throttled as pause:
        raise Postponed(str(pause), after=pause.seconds) from None
    except errors.Refused as refusal:
        raise Undeliverable(str(refusal)) from None
    except errors.PlatformError as error:
        raise Postponed(str(error)) from None


def _with_address(claim: Claim) -> Delivery:
    return claim.held().select_related("conversation__connector", "run__question", "message").get()


class _ChatDelivery:
    def __init__(self, claim: Claim, delivery: Delivery) -> None:
        connector = delivery.conversation.connector
        if connector.removed_at:
            raise Withheld
        self._claim = claim
        self._delivery = delivery
        self._chat = PLATFORMS[connector.kind].chat(connector, delivery.address)
        self._presenter = PLATFORMS[connector.kind].presenter(connector, delivery.address)
        self._previews = Q(run_id=delivery.run_id) if delivery.kind in _LAST_WORDS else Q(pk__in=[])

    async def send(self) -> None:
        try:
            sent = await self._send_parts()
        except (Withheld, errors.Refused):
            # If this must wait, so does the verdict: nothing would come back for the preview after it.
            await remove_previews(self._presenter, self._previews)
            await self._replace_buttons(self._chat.render(CONFIRMATION_CLOSED)[0])
            raise
        # Last, so that a preview which resists removal holds up no part of the answer.
        await remove_previews(self._presenter, self._previews)
        if unknown := [str(part.number) for part in sent if part.status == DeliveryPart.Status.UNKNOWN]:
            raise Undeliverable(
                f"Part {', '.join(unknown)} may not have arrived, and the bot may not read the chat's history "
                "to find out. Deliver again to send it anyway."
            )

    async def _send_parts(self) -> list[DeliveryPart]:
        # A draft that is still on its way would land on top of the answer.
        previews = await live_previews(self._previews)
        all_parts = await self._parts()
        for part in all_parts:
            if part.status == DeliveryPart.Status.RESERVED:
                await self._look_for(part)
            elif part.status == DeliveryPart.Status.PENDING and part.number == 1:
                await self._replace(part, previews)
            if part.status == DeliveryPart.Status.PENDING:
                await self._post(part)
            while self._presenter.ephemeral and previews:
                await in_thread(set_status, previews.pop(), Preview.Status.REPLACED)
        return all_parts

    async def _parts(self) -> list[DeliveryPart]:
        delivery = await in_thread(outbox.load, self._claim)
        if stored := await in_thread(parts.stored_parts, self._claim):
            return stored
        contents = await asyncio.to_thread(self._render, delivery)
        return await in_thread(parts.store_parts, self._claim, contents) if contents else []

    def _render(self, delivery: Delivery) -> list[Content]:
        markdown = markdown_of(delivery)
        contents = [] if markdown is None else self._chat.render(markdown)
        asked = delivery.input
        if asked and (asked.kind, asked.status) == (asked.Kind.CONFIRMATION, asked.Status.PENDING):
            return self._chat.with_buttons(contents, asked.id)
        return contents

    async def _replace(self, part: DeliveryPart, previews: list[Preview]) -> None:
        """A reply takes its preview's place, and a decision that of its buttons. Otherwise the part stays pending."""
        preview = previews[-1] if previews and self._delivery.kind == Delivery.Kind.REPLY else None
        if preview is None and self._delivery.kind != Delivery.Kind.INPUT_DECIDED:
            return
        content = await in_thread(parts.take_content, self._claim, part, reserve=False)
        message_id = await (
            self._replace_preview(preview, part, content) if preview else self._replace_buttons(content)
        )
        if message_id:
            await persistently(parts.mark_sent, part, message_id, preview)

    async def _replace_preview(self, preview: Preview, part: DeliveryPart, content: Content) -> str | None:
        try:
            return await replace_preview(self._presenter, preview, content, part.marker)
        except errors.OutcomeUnknown as error:
            if self._claim.tries < _TRIES_AT_REPLACING:
                raise
            await in_thread(set_status, preview, Preview.Status.DISCARDED, str(error))
            return None

    async def _replace_buttons(self, content: Content) -> str | None:
        if self._delivery.kind != Delivery.Kind.INPUT_DECIDED:
            return None
        if message_id := await in_thread(parts.message_with_buttons, self._delivery):
            try:
                await self._chat.replace_buttons(message_id, content)
            except errors.OutcomeUnknown:
                if self._claim.tries < _TRIES_AT_REPLACING:
                    raise
            except errors.Refused:
                pass
            else:
                return message_id
        return None

    async def _post(self, part: DeliveryPart) -> None:
        content = await in_thread(parts.take_content, self._claim, part, reserve=True)
        try:
            message_id = await self._chat.post(content, part.marker)
        except (errors.Refused, errors.TryLater):
            await persistently(parts.mark, part, DeliveryPart.Status.PENDING)
            raise
        await persistently(parts.mark_sent, part, message_id)

    async def _look_for(self, part: DeliveryPart) -> None:
        """An earlier try may have posted the part. It is posted again only if it is not to be found."""
        wait = self._chat.history_lag_seconds - await in_thread(parts.seconds_since_reserved, part)
        try:
            message_id = await self._chat.find(part.marker)
        except errors.Refused:
            await in_thread(parts.mark, part, DeliveryPart.Status.UNKNOWN)
            return
        if message_id:
            await in_thread(parts.mark_sent, part, message_id)
        elif wait > 0:
            raise Postponed("A part is not confirmed yet, and may still appear.", after=min(wait, 5))
        else:
            part.status = DeliveryPart.Status.PENDING
