from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judges.api.fields import Strict
from judges.providers import services
from judges.providers.models import DEFAULT_CONCURRENCY, Kind, Provider
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI

_OPTIONAL = {"required": False, "allow_blank": True, "allow_null": True}


class ModelsSerializer(Strict):
    lite = serializers.CharField(**_OPTIONAL)  # type: ignore[arg-type]
    normal = serializers.CharField(**_OPTIONAL)  # type: ignore[arg-type]
    high = serializers.CharField(**_OPTIONAL)  # type: ignore[arg-type]
    embedding = serializers.CharField(**_OPTIONAL)  # type: ignore[arg-type]


class PriceSerializer(Strict):
    input = serializers.FloatField(help_text="US dollars for a million tokens.")
    output = serializers.FloatField(default=0)


class NewProviderSerializer(Strict):
    name = serializers.CharField()
    kind = serializers.ChoiceField(Kind.choices)
    base_url = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    api_key = serializers.CharField(required=False, allow_blank=True, allow_null=True, write_only=True)
    models = ModelsSerializer()
    concurrency = serializers.IntegerField(default=DEFAULT_CONCURRENCY, help_text="Calls at once, over all workers.")
    prices = serializers.DictField(child=PriceSerializer(), required=False, help_text="By model.")


class ProviderSerializer(serializers.ModelSerializer):
    models = ModelsSerializer(source="model_names")
    prices = serializers.DictField(child=PriceSerializer())
    has_key = serializers.SerializerMethodField()

    class Meta:
        model = Provider
        fields = ["id", "name", "kind", "base_url", "has_key", "is_default", "models", "concurrency", "prices"]

    def get_has_key(self, provider: Provider) -> bool:
        return bool(provider.encrypted_key)


class Providers(ProjectAPI):
    roles = {"GET": Role.VIEWER, "POST": Role.ADMIN}

    @extend_schema(
        summary="List model providers",
        responses=inline_serializer("ProviderList", {"providers": ProviderSerializer(many=True)}),
    )
    def get(self, request: Request) -> Response:
        return Response({"providers": ProviderSerializer(self.project.providers.all(), many=True).data})

    @extend_schema(summary="Add a model provider", request=NewProviderSerializer, responses=ProviderSerializer)
    def post(self, request: Request) -> Response:
        provider = services.prepare(actor=self.actor, **self.parse(NewProviderSerializer))
        return Response(ProviderSerializer(services.save_provider(actor=self.actor, provider=provider)).data)


class OneProvider(ProjectAPI):
    roles = {"DELETE": Role.ADMIN}

    @extend_schema(
        summary="Remove a model provider",
        responses={200: inline_serializer("ProviderRemoved", {"deleted_count": serializers.IntegerField()})},
    )
    def delete(self, request: Request, provider_id: int) -> Response:
        services.delete_provider(actor=self.actor, provider=get_object_or_404(self.project.providers, pk=provider_id))
        return Response({"deleted_count": 1})


urlpatterns = [
    path("providers", Providers.as_view()),
    path("providers/<int:provider_id>", OneProvider.as_view()),
]
