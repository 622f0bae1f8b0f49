from django.db import migrations, models


def tell_full_servers_from_busy_lines(apps, schema_editor):
    apps.get_model("calls", "Call").objects.filter(reason="busy", by_telephone=False).update(reason="server_full")


class Migration(migrations.Migration):
    dependencies = [("calls", "0003_conversations_rings_and_telephone")]

    operations = [
        migrations.AddField("phonecall", "uncharged_seconds", models.PositiveIntegerField(null=True)),
        migrations.RunPython(tell_full_servers_from_busy_lines, migrations.RunPython.noop),
    ]
