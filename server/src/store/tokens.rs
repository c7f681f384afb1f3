//! Tokens, and the sign-in links and sessions that stand for them in a browser.

use super::Store;
use crate::content::Hash;
use crate::error::{Error, Result};

const FIRST_ADMIN: &str = "admin";
const SESSION_HOURS: i32 = 30 * 24;
/// A link lies in a terminal or a log, so it should not stay good for long.
const LINK_HOURS: i32 = 24;

#[derive(Clone, Copy, Debug, sqlx::Type)]
#[sqlx(transparent)]
struct TokenId(i32);

/// The token behind a request.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Caller {
    id: TokenId,
    pub name: String,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Pass {
    /// Good for one sign-in.
    Link,
    Session,
}

/// 256 random bits, in hex.
pub(super) fn secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    blake3::Hash::from(bytes).to_string()
}

impl Store {
    /// Makes `given` the first admin's token, in place of any other. With none given and none
    /// stored, makes one up and returns it.
    pub async fn first_admin(&self, given: Option<&str>) -> Result<(Caller, Option<String>)> {
        let made = format!("ulp_{}", secret());
        let hash = Hash::of(&given.unwrap_or(&made));
        let mut db = self.pool.begin().await?;
        if given.is_some() {
            let replace = sqlx::query("DELETE FROM tokens WHERE name = $1 AND hash <> $2");
            replace.bind(FIRST_ADMIN).bind(hash).execute(&mut *db).await?;
        }
        let added = insert_admin(FIRST_ADMIN, hash).execute(&mut *db).await?.rows_affected() > 0;
        let admin = sqlx::query_as("SELECT id, name FROM tokens WHERE name = $1");
        let admin = admin.bind(FIRST_ADMIN).fetch_one(&mut *db).await?;
        db.commit().await?;
        Ok((admin, (added && given.is_none()).then_some(made)))
    }

    /// A new admin token called `name`, in place of the last one of that name.
    pub async fn renew_token(&self, name: &str) -> Result<String> {
        let token = secret();
        sqlx::query("DELETE FROM tokens WHERE name = $1").bind(name).execute(&self.pool).await?;
        insert_admin(name, Hash::of(&token)).execute(&self.pool).await?;
        Ok(token)
    }

    /// No route checks a role or a project, so only an unrestricted admin's token is let in.
    pub async fn bearer(&self, token: &str) -> Result<Caller> {
        let caller = sqlx::query_as(
            "SELECT id, name FROM tokens WHERE hash = $1 AND role = 'admin' AND project_id IS NULL",
        );
        caller.bind(Hash::of(&token)).fetch_optional(&self.pool).await?.ok_or(Error::Unauthorized)
    }

    pub async fn issue_pass(&self, kind: Pass, caller: &Caller) -> Result<String> {
        let pass = secret();
        let hours = match kind {
            Pass::Link => LINK_HOURS,
            Pass::Session => SESSION_HOURS,
        };
        sqlx::query(
            "WITH expired AS (DELETE FROM passes WHERE expires_at < now())
             INSERT INTO passes VALUES ($1, $2, $3, now() + make_interval(hours => $4))",
        )
        .bind(Hash::of(&pass))
        .bind(kind.to_string())
        .bind(caller.id)
        .bind(hours)
        .execute(&self.pool)
        .await?;
        Ok(pass)
    }

    /// Whom a pass stands for. A link is used up by this.
    pub async fn redeem(&self, kind: Pass, pass: &str) -> Result<Caller> {
        let caller = sqlx::query_as(match kind {
            Pass::Link => {
                "DELETE FROM passes p USING tokens t
                 WHERE t.id = p.token_id AND p.hash = $1 AND kind = 'link' AND expires_at > now()
                 RETURNING t.id, t.name"
            }
            Pass::Session => {
                "SELECT t.id, t.name FROM passes p JOIN tokens t ON t.id = p.token_id
                 WHERE p.hash = $1 AND kind = 'session' AND expires_at > now()"
            }
        });
        caller.bind(Hash::of(&pass)).fetch_optional(&self.pool).await?.ok_or(Error::Unauthorized)
    }

    pub async fn end_pass(&self, pass: &str) -> Result<()> {
        let end = sqlx::query("DELETE FROM passes WHERE hash = $1");
        end.bind(Hash::of(&pass)).execute(&self.pool).await?;
        Ok(())
    }
}

type Query = sqlx::query::Query<'static, sqlx::Postgres, sqlx::postgres::PgArguments>;

fn insert_admin(name: &str, hash: Hash) -> Query {
    let sql =
        "INSERT INTO tokens (name, hash, role) VALUES ($1, $2, 'admin') ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(name.to_owned()).bind(hash)
}
