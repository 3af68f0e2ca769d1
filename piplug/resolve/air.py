"""`add air:SOURCE` with no id: the plugins that are on by default."""

from __future__ import annotations

from piplug.install.session import Session
from piplug.resolve.pipeline import Job
from piplug.sources import air


def default_jobs(session: Session, job: Job, root: str | None) -> list[Job]:
    catalog = air.load(job.want, air.resolve(job.want, session.fetcher), session.fetcher)
    chosen = [{**job.want.source, "select": catalog.spelling(plugin)} for plugin in catalog.defaults(root)]
    session.typed += chosen  # type: ignore[arg-type]
    return [job._replace(want=job.want._replace(source=source)) for source in chosen]  # type: ignore[arg-type]
