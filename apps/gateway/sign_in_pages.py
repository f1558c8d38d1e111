"""The two pages of a sign-in: its link, and the callback. Neither knows who is there, so they bind nothing."""

import secrets
from contextlib import suppress
from dataclasses import dataclass

import httpx2
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.core.signing import BadSignature
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from apps.connectors.capabilities import Capability
from apps.conversations.models import Input, disclosable
from apps.runtime import signing_in
from apps.runtime.responding import respond
from apps.runtime.tools.inputs import NO
from apps.tools import credentials
from apps.tools.credentials import Person
from apps.tools.models import Credential, ToolSource
from apps.tools.tickets import read_ticket
from formation.database import in_thread
from formation.encryption import MissingKey
from formation.errors import Refusal
from formation.text import storable

# Only the browser that opened the link can finish its flow, so passing on the next address gains nothing either.
_BROWSER = "formation_sign_in"


@dataclass(frozen=True, kw_only=True)
class Applicant:
    """Whom a link is for."""

    person: Person
    name: str
    source: ToolSource
    return_url: str
    asked: Input | None = None


def _applicant(ticket: str) -> Applicant | None:
    """A ticket is a pending input's id, or an operator's."""
    sources = ToolSource.objects.live().filter(auth=ToolSource.Auth.PER_ACTOR).select_related("agent")
    with suppress(BadSignature, ObjectDoesNotExist):
        source_id, operator_id, return_url = read_ticket(ticket)
        name = User.objects.get(pk=operator_id, is_active=True).username
        person, source = Person(operator_id=operator_id), sources.get(pk=source_id)
        return Applicant(person=person, name=name, source=source, return_url=return_url)
    with suppress(ValidationError, ObjectDoesNotExist):
        pending = signing_in.pending_sign_ins().select_related("conversation__connector", "run__question")
        asked = pending.get(
            disclosable("conversation_id"),
            pk=ticket,
            conversation__connector__capabilities__contains=[Capability.SIGN_IN],
        )
        conversation = asked.conversation
        return Applicant(
            person=Person(connector_id=conversation.connector_id, actor_id=conversation.actor_id),
            name=asked.run.question.actor_name,
            source=sources.get(pk=signing_in.source_of(asked)),
            return_url=conversation.connector.sign_in_return_url,
            asked=asked,
        )
    return None


@never_cache
@require_GET
async def begin(request: HttpRequest, ticket: str) -> HttpResponse:
    if not (settings.FORMATION_PUBLIC_URL and (applicant := await in_thread(_applicant, ticket))):
        return _page("over", status=404)
    oauth, source = await credentials.load_oauth(), applicant.source
    browser = request.COOKIES.get(_BROWSER) or secrets.token_urlsafe(32)
    await in_thread(credentials.act_as, applicant.person, [source])
    old, scopes = source.credential, []
    if old and old.wanted_scopes:
        scopes = [*await oauth.granted_scopes(source, old), *old.wanted_scopes]
    flow = await in_thread(credentials.begin_flow, applicant.person, source, ticket)
    row = Credential.objects.filter(pk=flow.pk)
    try:
        started = await oauth.start(source, flow, browser=browser, scopes=scopes)
    except (oauth.OAuthError, MissingKey) as error:
        if await _was_overtaken(row):
            return _page("over", status=404)
        await in_thread(row.delete)
        return await _broken(applicant, oauth.advice_for(error))
    await in_thread(row.update, state=credentials.digest(started.state))
    response = _redirect(started.url)
    response.set_cookie(
        _BROWSER,
        browser,
        max_age=credentials.FLOW_LIFETIME,
        secure=settings.FORMATION_PUBLIC_URL.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )
    return response


@never_cache
@require_GET
async def callback(request: HttpRequest, issuer_hash: str) -> HttpResponse:
    flows = credentials.open_flows().filter(state=credentials.digest(request.GET.get("state", "")))
    flow = await in_thread(flows.first)
    if not (flow and (applicant := await in_thread(_applicant, flow.ticket))):
        return _page("over", status=404)
    if not (browser := request.COOKIES.get(_BROWSER)):
        return _page("other_browser", status=400)
    oauth = await credentials.load_oauth()
    try:
        await oauth.finish(
            applicant.source, flow, settings.FORMATION_PUBLIC_URL + request.get_full_path(), browser=browser
        )
    except (oauth.OAuthError, MissingKey) as error:
        if await _was_overtaken(flows):
            return _page("over", status=404)
        reason = getattr(error, "reason", "")
        if reason == "wrong_session":
            return _page("other_browser", status=400)
        await in_thread(flows.delete)
        if reason != "access_denied":
            return await _broken(applicant, oauth.advice_for(error))
        await in_thread(_decline, applicant)
        return _page("declined", applicant=applicant)
    if not (code := await in_thread(credentials.issue_code, flow)):
        return _page("over", status=404)
    await _note(applicant.source, "")
    if not applicant.return_url:
        return _page("code", applicant=applicant, code=code, minutes=credentials.CODE_LIFETIME.seconds // 60)
    about = {"input_id": flow.ticket} if applicant.asked else {}
    return _redirect(str(httpx2.URL(applicant.return_url).copy_merge_params({**about, "code": code})))


async def _was_overtaken(flow: QuerySet[Credential]) -> bool:
    """The same person's sign-in in another tab deletes it, and the SDK then fails through no fault of the server's."""
    return not await in_thread(flow.exists)


def _decline(applicant: Applicant) -> None:
    if asked := applicant.asked:
        whose = asked.conversation
        with suppress(Refusal):
            respond(
                connector_id=whose.connector_id, actor_id=whose.actor_id, input_id=str(asked.pk), response=NO
            )


async def _broken(applicant: Applicant, advice: str) -> HttpResponse:
    await _note(applicant.source, advice)
    return _page("broken", status=502, applicant=applicant, advice="" if applicant.asked else advice)


async def _note(source: ToolSource, problem: str) -> None:
    if source.sign_in_problem != problem:
        await in_thread(ToolSource.objects.filter(pk=source.pk).update, sign_in_problem=storable(problem))


def _page(outcome: str, *, status: int = 200, **context: object) -> HttpResponse:
    html = render_to_string("sign_in.html", {"outcome": outcome, **context})
    return HttpResponse(html, status=status, headers={"Referrer-Policy": "no-referrer"})


def _redirect(url: str) -> HttpResponse:
    return HttpResponseRedirect(url, headers={"Referrer-Policy": "no-referrer"})
