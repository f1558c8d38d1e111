REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.agents.api.authentication.BearerToken",
        "apps.agents.api.authentication.AdminSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["apps.agents.support.WithinRole"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "formation.api.pagination.Pages",
    "DEFAULT_SCHEMA_CLASS": "formation.api.schema.Operations",
    "EXCEPTION_HANDLER": "formation.api.refusals.respond_to",
}

_DESCRIPTION = """\
Routes under `/api` are for operators. They take a bearer token, or an admin login with its CSRF token.

Routes under `/generic` are for your app's backend, which signs each request with its connection's secret.

Every refusal is `{"error": {"code", "message"}}`, and the message names the field or the remedy.
"""


def _header(name: str, description: str) -> dict[str, str]:
    return {"type": "apiKey", "in": "header", "name": name, "description": description}


SPECTACULAR_SETTINGS = {
    "TITLE": "Formation",
    "VERSION": "1",
    "DESCRIPTION": _DESCRIPTION,
    # The first version to describe webhooks.
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    # In place of the default hook, which would move every enum to a component under a generated name.
    "POSTPROCESSING_HOOKS": [
        "apps.gateway.openapi.add_signed_operations",
        "formation.api.schema.token_first",
    ],
    "APPEND_COMPONENTS": {
        "securitySchemes": {
            "token": {
                "type": "http",
                "scheme": "bearer",
                "description": "From API tokens in the admin, or `manage.py create_token`.",
            },
            "install": _header("X-Mesh-Install", "The connection's id."),
            "timestamp": _header("X-Mesh-Timestamp", "Unix seconds, within 300 of the server's clock."),
            "signature": _header(
                "X-Mesh-Signature",
                "`v1=` and the lower-case hex HMAC-SHA256 of `v1:in:<timestamp>:<exact body bytes>`, "
                "keyed by the connection's secret.",
            ),
        }
    },
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
}
