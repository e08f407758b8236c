//! A folder as an object store that syncs what it writes.
//!
//! Listing is our own, for two reasons. It must not follow a link out of the table, since `vacuum` removes what is
//! listed. And it passes over the log's old names without making a path of each, which would slow every start.

use std::ffi::OsStr;
use std::path::{Path as LocalPath, PathBuf};
use std::{fmt, fs, io};

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use object_store::local::LocalFileSystem;
use object_store::path::{Path, PathPart};
use object_store::prefix::PrefixStore;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

#[derive(Debug)]
pub struct Disk {
    files: PrefixStore<LocalFileSystem>,
    root: PathBuf,
}

impl Disk {
    /// `root` is canonical, and need not exist.
    pub fn new(root: &LocalPath) -> Result<Self> {
        let files = PrefixStore::new(LocalFileSystem::new().with_fsync(true), Path::from_absolute_path(root)?);
        Ok(Self { files, root: root.to_owned() })
    }

    /// Adds the files under `folder`, leaving out its own entries up to the name `after`.
    fn walk(&self, folder: &Path, after: &OsStr, found: &mut Vec<ObjectMeta>) -> io::Result<()> {
        let Some(entries) = unless_gone(fs::read_dir(self.root.join(folder.as_ref())))? else { return Ok(()) };
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            // A name that is no object's can't be one that a log refers to.
            let Some(Ok(part)) = name.to_str().filter(|_| *name > *after).map(PathPart::parse) else { continue };
            let Some(metadata) = unless_gone(entry.metadata())? else { continue };
            let location = folder.clone().join(part);
            if metadata.is_dir() {
                self.walk(&location, OsStr::new(""), found)?;
            } else if metadata.is_file() {
                let (last_modified, size) = (metadata.modified()?.into(), metadata.len());
                found.push(ObjectMeta { location, last_modified, size, e_tag: None, version: None });
            }
        }
        Ok(())
    }

    fn listed(&self, folder: Option<&Path>, after: &str) -> BoxStream<'static, Result<ObjectMeta>> {
        let mut found = Vec::new();
        match self.walk(&folder.cloned().unwrap_or_default(), OsStr::new(after), &mut found) {
            Ok(()) => stream::iter(found).map(Ok).boxed(),
            Err(error) => stream::iter([Err(Error::Generic { store: "disk", source: error.into() })]).boxed(),
        }
    }
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.display().fmt(f)
    }
}

#[async_trait]
impl ObjectStore for Disk {
    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listed(prefix, "")
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        match offset.filename().filter(|_| offset.parent().as_ref() == prefix) {
            Some(name) => self.listed(prefix, name),
            None => self.files.list_with_offset(prefix, offset),
        }
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.files.list_with_delimiter(prefix).await
    }

    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.files.put_opts(path, payload, options).await
    }

    async fn put_multipart_opts(&self, path: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.files.put_multipart_opts(path, options).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.files.get_opts(path, options).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.files.delete_stream(paths)
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.files.copy_opts(from, to, options).await
    }
}
