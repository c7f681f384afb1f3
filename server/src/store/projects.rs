//! Projects, and the lock that each one's writes take.

use sqlx::PgConnection;
use sqlx::types::Json;
use ulpwatch_protocol::api::{Project, ProjectName};

use super::{ProjectId, Store};
use crate::error::{Error, Result};

#[derive(sqlx::FromRow)]
pub(super) struct ProjectRow {
    pub id: ProjectId,
    pub tracked_branch: String,
}

impl Store {
    pub async fn projects(&self) -> Result<Vec<Project>> {
        let query = sqlx::query_scalar("SELECT to_jsonb(p) FROM projects p ORDER BY name");
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|Json(project)| project).collect())
    }
}

pub(super) async fn create(db: &mut PgConnection, name: &ProjectName) -> Result<()> {
    sqlx::query("INSERT INTO projects (name) VALUES ($1) ON CONFLICT DO NOTHING")
        .bind(name.to_string())
        .execute(db)
        .await?;
    Ok(())
}

pub(super) async fn find(db: &mut PgConnection, name: &ProjectName) -> Result<ProjectRow> {
    fetch(db, name, "SELECT id, tracked_branch FROM projects WHERE name = $1").await
}

/// Waits for the project's other writers, and keeps them out until the transaction ends.
pub(super) async fn lock(db: &mut PgConnection, name: &ProjectName) -> Result<ProjectRow> {
    let sql = "SELECT id, tracked_branch FROM projects WHERE name = $1 FOR NO KEY UPDATE";
    fetch(db, name, sql).await
}

async fn fetch(db: &mut PgConnection, name: &ProjectName, sql: &'static str) -> Result<ProjectRow> {
    let project = sqlx::query_as(sql).bind(name.to_string()).fetch_optional(db).await?;
    project.ok_or_else(|| Error::NotFound(format!("project `{name}`; its first upload creates it")))
}
