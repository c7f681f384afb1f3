//! Curves and baselines, stored once under their hash.

use std::collections::{HashMap, HashSet};

use sqlx::PgConnection;

use super::ProjectId;
use crate::content::{Hash, Shelf, pack};
use crate::error::{Result, blocking};

/// Adds to `shelf` those of `wanted` that it lacks.
pub(super) async fn load(
    db: &mut PgConnection,
    project: ProjectId,
    mut wanted: HashSet<Hash>,
    mut shelf: Shelf,
) -> Result<Shelf> {
    wanted.retain(|hash| !shelf.fresh.contains_key(hash));
    let found: Vec<(Hash, Vec<u8>)> =
        sqlx::query_as("SELECT hash, body FROM blobs WHERE project_id = $1 AND hash = ANY($2)")
            .bind(project)
            .bind(Vec::from_iter(wanted))
            .fetch_all(db)
            .await?;
    shelf.packed.extend(found);
    Ok(shelf)
}

pub(super) async fn save(
    db: &mut PgConnection,
    project: ProjectId,
    blobs: HashMap<Hash, Vec<u8>>,
) -> Result<()> {
    for (hash, body) in blobs {
        sqlx::query("INSERT INTO blobs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(project)
            .bind(hash)
            .bind(body)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

/// Stores the shelf's fresh curves. Most are there already, and are not even compressed.
pub(super) async fn save_fresh(
    db: &mut PgConnection,
    project: ProjectId,
    shelf: Shelf,
) -> Result<Shelf> {
    let missing: Vec<Hash> = sqlx::query_scalar(
        "SELECT fresh FROM unnest($2) AS fresh
         WHERE NOT EXISTS (SELECT FROM blobs WHERE project_id = $1 AND hash = fresh)",
    )
    .bind(project)
    .bind(Vec::from_iter(shelf.fresh.keys().copied()))
    .fetch_all(&mut *db)
    .await?;
    let (packed, shelf) = blocking(move || {
        Ok((missing.iter().map(|hash| (*hash, pack(&shelf.fresh[hash]))).collect(), shelf))
    })
    .await?;
    save(db, project, packed).await?;
    Ok(shelf)
}
