//! From a path or a URL to its store.

use std::path::{self, Path as LocalPath, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use url::Url;
use zeroparser_cli::exit::wrong_call;

use super::disk::Disk;
use super::{Patience, Store};

impl Store {
    /// The store of a folder, or of an `s3://`, `gs://` or `az://` URL. Nothing is read or made yet.
    pub fn at(location: &str, patience: Patience) -> Result<Self> {
        if !location.contains("://") {
            return Self::in_folder(LocalPath::new(location), location, patience);
        }
        // These errors don't quote the location, which may hold a credential.
        let url = Url::parse(location).map_err(|error| wrong_call(format!("the table's URL is not valid: {error}")))?;
        if url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            return Err(wrong_call("a table's URL has no password, ? or #; give credentials in environment variables"));
        }
        // The client's own retries are brief, since ours go around them.
        let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(20), ..RetryConfig::default() };
        let misconfigured = |error: object_store::Error| wrong_call(format!("{location}: {error}"));
        let bucket: Arc<dyn ObjectStore> = match url.scheme() {
            "file" => {
                let folder = url.to_file_path().map_err(|()| wrong_call(format!("{location} is not a local path")))?;
                return Self::in_folder(&folder, location, patience);
            }
            "s3" | "s3a" => Arc::new(
                AmazonS3Builder::from_env().with_url(location).with_retry(retry).build().map_err(misconfigured)?,
            ),
            "gs" => {
                let builder = GoogleCloudStorageBuilder::from_env().with_url(location);
                Arc::new(builder.with_retry(retry).build().map_err(misconfigured)?)
            }
            "az" | "abfs" | "abfss" => {
                let builder = MicrosoftAzureBuilder::from_env().with_url(location);
                Arc::new(builder.with_retry(retry).build().map_err(misconfigured)?)
            }
            other => {
                return Err(wrong_call(format!("a table is a path or an s3://, gs:// or az:// URL, not {other}://")));
            }
        };
        let prefix = Path::from_url_path(url.path()).map_err(|error| wrong_call(format!("{location}: {error}")))?;
        Ok(Self::new(Arc::new(PrefixStore::new(bucket, prefix)), location.trim_end_matches('/'), patience))
    }

    fn in_folder(folder: &LocalPath, name: &str, patience: Patience) -> Result<Self> {
        if name.is_empty() || name == "-" || folder.is_file() {
            return Err(wrong_call(format!("a table is a folder, which {name:?} is not")));
        }
        let folder = path::absolute(folder).and_then(|folder| resolved(&folder));
        let folder = folder.with_context(|| format!("can't find the way to {name}"))?;
        let disk = Disk::new(&folder).map_err(|error| wrong_call(format!("{name}: {error}")))?;
        Ok(Self { folder: Some(folder), ..Self::new(Arc::new(disk), name, patience) })
    }

    /// Whether the two name the same table.
    pub fn is_same(&self, other: &Self) -> bool {
        self.folder == other.folder && (self.folder.is_some() || self.name == other.name)
    }
}

/// The canonical path of a folder that may not exist yet.
fn resolved(folder: &LocalPath) -> io::Result<PathBuf> {
    match (fs::canonicalize(folder), folder.parent().zip(folder.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(resolved(parent)?.join(name))
        }
        (found, _) => found,
    }
}
