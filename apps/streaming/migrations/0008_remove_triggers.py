import pgtrigger.migrations
from django.db import migrations

from formation.sql import drop_functions

TRIGGERS = {
    "projectedconversation": ["open_feed", "drop_feed"],
    "projectedmessage": ["add_message", "edit_message", "move_message", "remove_message"],
    "projectedrun": ["add_run", "edit_run", "move_run", "remove_run"],
    "projectedconfirmation": ["add_input", "edit_input", "move_input", "redact_input", "remove_input"],
}
FILES = [
    *("documents_v1", "documents_v4", "drafts_v1", "inputs_v1", "journal_v1"),
    *("projection_v1", "reading_v1", "rebuild_v1", "removal_v1"),
]


class Migration(migrations.Migration):
    """Feeds stay as they are while their messages move to a new shape. The next migration puts the triggers back."""

    dependencies = [("streaming", "0007_unusable_files")]

    operations = [
        *(
            pgtrigger.migrations.RemoveTrigger(model, name)
            for model, names in TRIGGERS.items()
            for name in names
        ),
        migrations.DeleteModel("ProjectedConfirmation"),
        drop_functions("apps.streaming", *(f"{subject}.sql" for subject in FILES)),
        migrations.RunSQL(
            "DROP FUNCTION transcripts_rebuild_v1, transcripts_disagreeing_v1, transcript_drop_v1"
        ),
    ]
