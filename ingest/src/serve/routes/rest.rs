//! JSON records over plain HTTP.

use axum::body::Body;
use axum::http::request::Parts;
use axum::response::Response;
use serde_json::json;

use super::call::{Call, content_type};
use super::json_response;
use crate::serve::decode::{Format, records_of};
use crate::serve::refusal::{Reason, Refusal};
use crate::serve::tables::Freshness;

/// Takes an array of records or a single one: all or none.
pub async fn insert(request: &Parts, name: &str, body: &mut Body) -> Result<Response, Refusal> {
    let call = Call::new(request, Some(name))?;
    if content_type(&request.headers) != "application/json" {
        return Err(Reason::Unsupported.because("the content type must be application/json"));
    }
    let intake = call.inlet.intake(Format::Json, Freshness::Recent).await?;
    let (json, memory) = call.read(&request.headers, body).await?;
    call.log(&intake, (json.len(), memory), || intake.reader.read(&json, records_of(&json)?)).await?;
    Ok(json_response(&json!({})))
}
