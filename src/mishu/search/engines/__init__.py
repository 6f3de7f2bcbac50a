"""Search servers beside the database. They hold numbers only, and only propose entries."""

from mishu.search.engines.engine import EngineUnavailable, SearchEngine
from mishu.search.engines.feeder import Feeder
from mishu.search.engines.milvus import Milvus
from mishu.search.engines.opensearch import OpenSearch
from mishu.search.engines.proposer import Proposer
from mishu.search.types import SearchSettings

__all__ = ["EngineUnavailable", "Feeder", "Proposer", "engines_of"]


def engines_of(settings: SearchSettings) -> list[SearchEngine]:
    chosen = ((OpenSearch, settings.opensearch_url), (Milvus, settings.milvus_url))
    return [engine(url, settings) for engine, url in chosen if url]
