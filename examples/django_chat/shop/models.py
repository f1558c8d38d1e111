from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

SAMPLE_ORDERS = {
    1041: ("one brass bell", 12),
    1042: ("two panniers", 96),
    1043: ("a set of winter tyres", 74),
}


class Order(models.Model):
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    number = models.PositiveIntegerField()
    goods = models.CharField(max_length=200)
    euros = models.PositiveIntegerField()
    status = models.CharField(max_length=20, default="shipped")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["customer", "number"], name="numbered_per_customer")]

    def refund(self) -> bool:
        """Whether this call made the refund. Only the first does."""
        return bool(Order.objects.filter(pk=self.pk).exclude(status="refunded").update(status="refunded"))


def add_sample_orders(customer: User) -> None:
    Order.objects.bulk_create(
        Order(customer=customer, number=number, goods=goods, euros=euros)
        for number, (goods, euros) in SAMPLE_ORDERS.items()
    )
