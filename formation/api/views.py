"""What all operator routes share. Each write commits together with its entry in the admin's history."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.admin.models import ADDITION, CHANGE, DELETION
from django.db import IntegrityError, models, transaction
from rest_framework import mixins, viewsets
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from formation.api.serializers import Query
from formation.audit import record_change
from formation.encryption import EncryptedField
from formation.errors import Refusal, too_large
from formation.json_body import parse_storable_object
from formation.limits import BODY_BYTES


class Readable(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    lookup_field = "id"
    ordering: tuple[str, ...] = ("-created_at", "-id")
    query_serializer_class = Query

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self.headers["Cache-Control"] = "private, no-store"
        if len(request.body) > BODY_BYTES:
            raise too_large()
        super().initial(request, *args, **kwargs)

    def filter_queryset(self, queryset: Any) -> Any:
        if self.detail:
            return queryset
        return queryset.filter(
            **self.query_serializer_class().run_validation(self.request.query_params.dict())
        )

    def validated(self, serializer_class: Any, instance: Any = None, *, partial: bool = False) -> Any:
        # Not `request.data`, which takes a chunked body for an empty one and wants a Content-Type.
        body = self.request.body
        data = parse_storable_object(body) if body or partial else {}
        serializer = serializer_class(instance, data, partial=partial, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return serializer

    def log(self, changed: models.Model, message: str, flag: int = CHANGE) -> None:
        record_change(self.request.user, changed, f"{message} (API)", flag=flag)


class Editable(Readable):
    def create(self, request: Request, **path: str) -> Response:
        return Response(self.add().data, status=201)

    def partial_update(self, request: Request, **path: str) -> Response:
        return Response(self.edit(self.serializer_class, partial=True).data)

    def destroy(self, request: Request, **path: str) -> Response:
        with transaction.atomic():
            instance = self.lock_object()
            self.log(instance, "Removed.", DELETION)
            self.remove(instance)
        return Response(status=204)

    def add(self) -> Any:
        serializer = self.validated(self.serializer_class)
        with _naming_races(serializer):
            self.log(serializer.save(), "Added.", ADDITION)
        return serializer

    @transaction.atomic
    def edit(self, serializer_class: Any, *, partial: bool = False) -> Any:
        serializer = self.validated(serializer_class, self.lock_object(), partial=partial)
        changes = " ".join(_describe_changes(serializer.instance, serializer.validated_data))
        with _naming_races(serializer):
            serializer.save()
        if changes:
            self.log(serializer.instance, changes)
        return serializer

    def remove(self, instance: Any) -> None:
        try:
            instance.delete()
        except models.ProtectedError as error:
            users = " and ".join(
                sorted({str(row._meta.verbose_name_plural) for row in error.protected_objects})
            )
            raise Refusal(409, "in_use", f"It still has {users}. Remove those first.") from None

    def lock_object(self) -> Any:
        """Saving writes every column, so without the lock an edit could undo a rotation beside it."""
        rows = self.get_queryset().select_for_update(no_key=True, of=["self"])
        return get_object_or_404(rows, **{self.lookup_field: self.kwargs[self.lookup_field]})


@contextmanager
def _naming_races(serializer: Any) -> Iterator[None]:
    """A write that loses a race for a name gets the answer that it would have got a moment later."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        serializer.run_validation(serializer.initial_data)
        raise


def _describe_changes(instance: models.Model, values: dict[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        field: Any = instance._meta.get_field(name)
        if isinstance(field, EncryptedField):
            yield f"Replaced {field.verbose_name}."
        elif field.many_to_many:
            if set(value) != set(getattr(instance, name).all()):
                yield f"Set {field.verbose_name} to {', '.join(map(str, value)) or 'nobody'}."
        elif value == getattr(instance, name):
            continue
        elif isinstance(value, bool):
            yield f"Turned {field.verbose_name} {'on' if value else 'off'}."
        else:
            yield (
                f"Set {field.verbose_name} to {value}." if field.choices else f"Changed {field.verbose_name}."
            )
