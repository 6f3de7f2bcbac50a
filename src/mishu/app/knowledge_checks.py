"""What the doctor asks of the knowledge bases."""

from mishu.app.database_checks import Finding
from mishu.app.services import Services
from mishu.knowledge import KnowledgeSettings


async def check_bases(services: Services, stated: KnowledgeSettings) -> list[Finding]:
    """It lists the folders itself, since one may have gone since the last sync."""
    warnings = await services.knowledge.folders.examine(services.workspace / "knowledge", stated)
    found = [Finding("warning", f"knowledge/{warning.kb}", warning.message) for warning in warnings]
    return found or [Finding("ok", "knowledge", "Each base agrees with its folder and its settings.")]
