from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from formation import probes

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("healthz", probes.healthz),
    path("readyz", probes.readyz),
    path("metrics", probes.metrics),
    path("admin/", admin.site.urls),
    path("", include("apps.console.api_urls")),
    path("", include("apps.gateway.urls")),
]
