//! Keeps each series' stored judgements equal to the fold of its history.
//!
//! Every judgement records the fold after it, so a change is replayed from its own place onward.
//! For the usual upload, which comes last, that is one step from the series' head.

use std::collections::{BTreeSet, HashMap};

use sqlx::PgConnection;
use ulpwatch_protocol::api::{RunId, RunState};

use super::runs::{self, RunRow};
use super::{JudgementId, ProjectId, SeriesId, blobs};
use crate::content::{Content, Hash, Shelf, unpack};
use crate::error::{Result, blocking};
use crate::fold::{Accepted, Fold, Judgement, Step};
use crate::place::Place;

/// A replay from the place of one run, for any number of its series.
pub(super) struct Replay {
    project: ProjectId,
    run: RunRow,
    /// The finished runs that may be affected. Most often only `run` itself.
    reached: Vec<i32>,
    /// The runs in which a case began or ceased to fail.
    changed: BTreeSet<RunId>,
}

/// A case that is not stored yet.
pub(super) struct Arrival {
    pub position: i32,
    pub content: Content,
    pub shelf: Shelf,
}

#[derive(sqlx::FromRow)]
struct StoredStep {
    run_id: i32,
    judgement_id: JudgementId,
    fails: bool,
    #[sqlx(flatten)]
    step: Step,
}

#[derive(sqlx::FromRow)]
struct StoredAccept {
    acceptance: Vec<u8>,
    #[sqlx(flatten)]
    on: Step,
}

impl Replay {
    /// For new cases of `run`, which bear on later runs only if it moves baselines.
    pub async fn of_cases(db: &mut PgConnection, run: &RunRow) -> Result<Self> {
        Self::new(db, run, (!moves(run)).then(|| run.place.moment_end())).await
    }

    /// For new accepts on `run`.
    pub async fn of_accepts(db: &mut PgConnection, run: &RunRow) -> Result<Self> {
        Self::new(db, run, None).await
    }

    async fn new(db: &mut PgConnection, run: &RunRow, until: Option<Place>) -> Result<Self> {
        let reached = sqlx::query_scalar(
            "SELECT id FROM runs
             WHERE project_id = $1 AND state = 'finished'
               AND place >= $2 AND ($3::bytea IS NULL OR place < $3)",
        )
        .bind(run.project_id)
        .bind(run.place.moment())
        .bind(until)
        .fetch_all(db)
        .await?;
        let changed = BTreeSet::from([run.summary.id]);
        Ok(Self { project: run.project_id, run: run.clone(), reached, changed })
    }

    /// Replays one series, with the run's case in it if that is new.
    pub async fn series(
        &mut self,
        db: &mut PgConnection,
        series: SeriesId,
        arrival: Option<Arrival>,
    ) -> Result<()> {
        let stored = self.stored_steps(db, series).await?;
        let mut steps: Vec<_> = stored.iter().map(|row| row.step.clone()).collect();
        let mut slots: Vec<_> = stored.iter().map(Slot::Stored).collect();
        let mut shelf = Shelf::default();
        if let Some(Arrival { position, content, shelf: fresh }) = arrival {
            let RunRow { place, summary, .. } = &self.run;
            let side = (!summary.tracked).then(|| summary.branch.clone());
            let at = steps.partition_point(|step| step.place < *place);
            steps.insert(at, Step { place: place.clone(), side, moves: moves(&self.run), content });
            slots.insert(at, Slot::New { position });
            shelf = blobs::save_fresh(db, self.project, fresh).await?;
        }
        let last_moving = steps.iter().rposition(|step| step.moves);
        let judgements = self.fold(db, series, steps, shelf).await?;

        let mut ids = HashMap::new();
        for (slot, judgement) in slots.iter().zip(&judgements) {
            let Judgement { content, baseline, folded, .. } = judgement;
            let hash = Hash::of(&(content.hash, &content.body, baseline, folded));
            let id = match ids.get(&hash) {
                Some(&id) => id,
                None => save_judgement(db, series, hash, judgement).await?,
            };
            ids.insert(hash, id);
            self.record(db, series, slot, id).await?;
            if let Slot::Stored(row) = slot
                && row.fails != judgement.fails
            {
                self.changed.insert(RunId(row.run_id));
            }
        }
        if moves(&self.run) && last_moving.is_some_and(|at| self.is_own(&slots[at])) {
            sqlx::query("UPDATE series SET head_run = $2 WHERE id = $1")
                .bind(series)
                .bind(self.run.summary.id.0)
                .execute(db)
                .await?;
        }
        Ok(())
    }

    /// Brings the verdicts of the runs that were touched up to date.
    pub async fn settle(self, db: &mut PgConnection) -> Result<()> {
        for run in self.changed {
            runs::settle(db, self.project, run).await?;
        }
        Ok(())
    }

    fn is_own(&self, slot: &Slot<'_>) -> bool {
        !matches!(slot, Slot::Stored(row) if row.run_id != self.run.summary.id.0)
    }

    async fn fold(
        &self,
        db: &mut PgConnection,
        series: SeriesId,
        steps: Vec<Step>,
        shelf: Shelf,
    ) -> Result<Vec<Judgement>> {
        let start = self.baseline_before(db, series).await?;
        let accepts = self.accepts(db, series, &steps).await?;
        let cases = steps.iter().chain(accepts.iter().map(|accept| &accept.on));
        let wanted = cases.flat_map(|step| step.content.curves()).chain(start).collect();
        let shelf = blobs::load(db, self.project, wanted, shelf).await?;
        let (judgements, made) = blocking(move || {
            let read = |StoredAccept { acceptance, on }| {
                unpack(&acceptance).map(|acceptance| Accepted { on, acceptance })
            };
            let accepts = accepts.into_iter().map(read).collect::<Result<_, _>>()?;
            let mut fold = Fold::resume(start, accepts, shelf)?;
            let judgements = steps.iter().map(|step| fold.step(step)).collect::<Result<_, _>>()?;
            Ok((judgements, fold.made))
        })
        .await?;
        blobs::save(db, self.project, made).await?;
        Ok(judgements)
    }

    /// The fold of all that lies before the replay.
    async fn baseline_before(
        &self,
        db: &mut PgConnection,
        series: SeriesId,
    ) -> Result<Option<Hash>> {
        // The search of the whole series is evaluated only if the head comes too late.
        let folded = sqlx::query_scalar(
            "SELECT (SELECT folded FROM standing_cases WHERE series_id = $1 AND run_id = last.id)
             FROM (
                 SELECT CASE WHEN head.place < $2 THEN head.id ELSE (
                     SELECT r.id
                     FROM run_cases c JOIN runs r ON r.id = c.run_id
                     WHERE c.series_id = $1 AND r.tracked AND r.state = 'finished' AND r.place < $2
                     ORDER BY r.place DESC LIMIT 1
                 ) END AS id
                 FROM series s JOIN runs head ON head.id = s.head_run
                 WHERE s.id = $1
             ) AS last",
        );
        let folded = folded.bind(series).bind(self.run.place.moment()).fetch_optional(db).await?;
        Ok(folded.flatten())
    }

    async fn stored_steps(
        &self,
        db: &mut PgConnection,
        series: SeriesId,
    ) -> Result<Vec<StoredStep>> {
        let steps = sqlx::query_as(
            "SELECT c.*, r.place, r.tracked AS moves,
                    CASE WHEN NOT r.tracked THEN r.branch END AS side
             FROM unnest($2) AS reached (id)
             JOIN runs r ON r.id = reached.id
             JOIN standing_cases c ON c.run_id = reached.id AND c.series_id = $1
             ORDER BY r.place",
        );
        Ok(steps.bind(series).bind(&self.reached).fetch_all(db).await?)
    }

    /// The accepts within the replay, and earlier ones on the untracked branches that it meets.
    async fn accepts(
        &self,
        db: &mut PgConnection,
        series: SeriesId,
        steps: &[Step],
    ) -> Result<Vec<StoredAccept>> {
        let sides: BTreeSet<_> = steps.iter().filter_map(|step| step.side.as_deref()).collect();
        let accepts = sqlx::query_as(
            "SELECT a.acceptance, c.*, r.place, r.tracked AS moves,
                    CASE WHEN NOT r.tracked THEN r.branch END AS side
             FROM accepts a
             JOIN runs r ON r.id = a.run_id
             JOIN standing_cases c USING (run_id, series_id)
             WHERE a.series_id = $1
               AND CASE WHEN r.tracked THEN r.place >= $2 ELSE r.branch = ANY($3) END
             ORDER BY r.place, a.id",
        );
        let accepts = accepts.bind(series).bind(self.run.place.moment());
        Ok(accepts.bind(Vec::from_iter(sides)).fetch_all(db).await?)
    }

    async fn record(
        &self,
        db: &mut PgConnection,
        series: SeriesId,
        slot: &Slot<'_>,
        judgement: JudgementId,
    ) -> Result<()> {
        let query = match slot {
            Slot::Stored(row) if row.judgement_id == judgement => return Ok(()),
            Slot::Stored(row) => sqlx::query(
                "UPDATE run_cases SET revised = nullif($3, issued)
                 WHERE run_id = $1 AND series_id = $2",
            )
            .bind(row.run_id),
            Slot::New { position } => sqlx::query(
                "INSERT INTO run_cases (position, run_id, series_id, issued)
                 VALUES ($1, $2, $3, $4)",
            )
            .bind(position)
            .bind(self.run.summary.id.0),
        };
        query.bind(series).bind(judgement).execute(db).await?;
        Ok(())
    }
}

/// Where a step's judgement goes.
enum Slot<'a> {
    Stored(&'a StoredStep),
    New { position: i32 },
}

fn moves(run: &RunRow) -> bool {
    run.summary.tracked && run.summary.state == RunState::Finished
}

async fn save_judgement(
    db: &mut PgConnection,
    series: SeriesId,
    hash: Hash,
    Judgement { content, fails, baseline, folded }: &Judgement,
) -> Result<JudgementId> {
    let id = sqlx::query_scalar(
        "WITH known AS (
             SELECT id FROM judgements WHERE series_id = $1 AND hash = $2
         ), added AS (
             INSERT INTO judgements
                 (series_id, hash, content, body, fails, curve, quick_curve, baseline, folded)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9
             WHERE NOT EXISTS (SELECT FROM known)
             RETURNING id
         )
         SELECT id FROM known UNION ALL SELECT id FROM added",
    );
    let id = id.bind(series).bind(hash).bind(content.hash).bind(&content.body).bind(fails);
    let id = id.bind(content.curve).bind(content.quick_curve).bind(baseline).bind(folded);
    Ok(id.fetch_one(db).await?)
}
