//! Series: their keys, and one case with its baseline and its history.

use sqlx::PgConnection;
use sqlx::types::Json;
use ulpwatch_numerics::gate::Baseline;
use ulpwatch_protocol::api::{ProjectName, Run, RunId};
use ulpwatch_protocol::{Case, Environment, Report, SeriesKey};

use super::{ProjectId, SeriesId, Store, StoredRun, View};
use crate::content::unpack;
use crate::error::{Error, Result, blocking};

/// About as many runs as a chart can tell apart.
const HISTORY_RUNS: i64 = 200;

pub struct CaseView {
    pub run: Run,
    pub environment: Environment,
    /// With its curves.
    pub case: Case,
    /// What it was held to.
    pub baseline: Option<Baseline>,
    /// The series' latest finished runs that are tracked or on this run's branch, latest first.
    pub history: Vec<Past>,
}

pub struct Past {
    pub run: Run,
    pub version: String,
    /// Without curves.
    pub case: Case,
}

impl Store {
    pub async fn case(
        &self,
        project: &ProjectName,
        id: RunId,
        series: SeriesId,
        view: View,
    ) -> Result<CaseView> {
        let StoredRun { run, report, rows, project } = self.run(project, id, view).await?;
        let row = rows.into_iter().find(|row| row.series_id == series);
        let row = row.ok_or_else(|| Error::NotFound(format!("such case in run {id}")))?;
        let shelf = self.shelf(project, row.content.curves().chain(row.baseline).collect()).await?;
        let history: Vec<(Json<Run>, Vec<u8>, Vec<u8>)> = sqlx::query_as(
            "SELECT to_jsonb(s), latest.header, latest.body
             FROM (
                 SELECT r.id, r.header, c.body
                 FROM standing_cases c JOIN runs r ON r.id = c.run_id
                 WHERE c.series_id = $1 AND r.state = 'finished' AND (r.tracked OR r.branch = $2)
                 ORDER BY r.place DESC LIMIT $3
             ) AS latest
             JOIN run_summaries s USING (id)
             ORDER BY s.place DESC",
        )
        .bind(series)
        .bind((!run.tracked).then_some(&run.branch))
        .bind(HISTORY_RUNS)
        .fetch_all(&self.pool)
        .await?;
        blocking(move || {
            let past = |(Json(run), header, body): (_, Vec<u8>, Vec<u8>)| {
                let (header, case): (Report, Case) = (unpack(&header)?, unpack(&body)?);
                Ok(Past { run, version: header.environment(&case).version.clone(), case })
            };
            let case = shelf.case(&row.content)?;
            Ok(CaseView {
                run,
                environment: report.environment(&case).clone(),
                case,
                baseline: row.baseline.map(|hash| shelf.get(hash)).transpose()?,
                history: history.into_iter().map(past).collect::<Result<_>>()?,
            })
        })
        .await
    }
}

pub(super) async fn find_or_create(
    db: &mut PgConnection,
    project: ProjectId,
    key: &SeriesKey,
) -> Result<SeriesId> {
    let id = sqlx::query_scalar(
        "WITH known AS (
             SELECT id FROM series
             WHERE (project_id, entry, device_kind, case_name, dtype) = ($1, $2, $3, $4, $5)
         ), added AS (
             INSERT INTO series (project_id, entry, device_kind, case_name, dtype)
             SELECT $1, $2, $3, $4, $5
             WHERE NOT EXISTS (SELECT FROM known)
             RETURNING id
         )
         SELECT id FROM known UNION ALL SELECT id FROM added",
    );
    let id = id.bind(project).bind(&key.entry).bind(&key.device_kind).bind(&key.case);
    Ok(id.bind(key.dtype.to_string()).fetch_one(db).await?)
}
