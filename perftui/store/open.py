from pathlib import Path

from perftui.config.schema import Store
from perftui.store.bucket import Bucket
from perftui.store.folder import FolderBucket


def open_bucket(settings: Store) -> Bucket:
    assert settings.url is not None, "a run's config names its store"
    if settings.url.startswith("gs://"):
        from perftui.store.gcs import GcsBucket  # Google's libraries take a quarter of a second to load.

        return GcsBucket(settings)
    return FolderBucket(Path(settings.url))
