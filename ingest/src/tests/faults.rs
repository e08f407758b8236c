//! A store that fails where a test says.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{fmt, io, thread};

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The call does nothing, and gets a 503 or times out.
    Unavailable,
    /// The call takes effect, and its reply is lost.
    LostReply,
    /// The process dies before the call: neither it nor any later one has an effect.
    KilledBefore,
    /// The call takes effect, and then the process dies.
    KilledAfter,
    /// From this call on, nothing can be written.
    Full,
}

type Meddler = Box<dyn FnOnce() + Send>;

/// What happens to the calls of one process, on all its stores.
#[derive(Default)]
pub struct Script {
    /// The number of the call that fails, and how.
    fault: Option<(usize, Fault)>,
    count: AtomicUsize,
    /// Each call's verb and path.
    calls: Mutex<Vec<String>>,
    /// What others do while the process is paused just before the first call that starts with this text.
    meddlers: Mutex<Vec<(String, Meddler)>>,
}

impl Script {
    pub fn failing(call: usize, fault: Fault) -> Arc<Self> {
        Arc::new(Self { fault: Some((call, fault)), ..Self::default() })
    }

    pub fn pausing(call: &str, meddle: impl FnOnce() + Send + 'static) -> Arc<Self> {
        Arc::new(Self { meddlers: Mutex::new(vec![(call.to_owned(), Box::new(meddle))]), ..Self::default() })
    }

    pub fn calls(&self) -> Vec<String> {
        self.calls.lock().unwrap().clone()
    }

    /// The calls so far that start with `text`.
    pub fn count(&self, text: &str) -> usize {
        self.calls().iter().filter(|call| call.starts_with(text)).count()
    }

    pub fn has_paused(&self) -> bool {
        self.meddlers.lock().unwrap().is_empty()
    }

    async fn play<T>(&self, verb: &str, path: &Path, call: impl Future<Output = Result<T>>) -> Result<T> {
        let name = format!("{verb} {path}");
        let meddler = self.meddlers.lock().unwrap().pop_if(|(start, _)| name.starts_with(&**start));
        if let Some((_, meddle)) = meddler {
            thread::spawn(meddle).join().unwrap();
        }
        self.calls.lock().unwrap().push(name);
        let number = self.count.fetch_add(1, Ordering::SeqCst);
        let passing = |kind: io::ErrorKind| Error::Generic { store: "test", source: io::Error::from(kind).into() };
        let lasting = |why: &str| Error::PermissionDenied { path: path.to_string(), source: why.into() };
        match self.fault {
            Some((at, Fault::Unavailable)) if number == at => Err(passing(io::ErrorKind::ResourceBusy)),
            Some((at, Fault::LostReply)) if number == at => call.await.and(Err(passing(io::ErrorKind::TimedOut))),
            Some((at, Fault::KilledAfter)) if number == at => call.await.and(Err(lasting("killed"))),
            Some((at, Fault::KilledBefore | Fault::KilledAfter)) if number >= at => Err(lasting("killed")),
            Some((at, Fault::Full)) if number >= at && verb == "put" => Err(lasting("no space left")),
            _ => call.await,
        }
    }
}

#[derive(Clone)]
pub struct Faulty {
    pub objects: Arc<dyn ObjectStore>,
    pub script: Arc<Script>,
}

impl Faulty {
    fn listed(
        &self,
        prefix: Option<&Path>,
        files: BoxStream<'static, Result<ObjectMeta>>,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        let (script, prefix) = (self.script.clone(), prefix.cloned().unwrap_or_default());
        stream::once(async move { script.play("list", &prefix, async { Ok(files) }).await }).try_flatten().boxed()
    }
}

impl fmt::Debug for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Faulty")
    }
}

impl fmt::Display for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.script.play("put", path, self.objects.put_opts(path, payload, options)).await
    }

    async fn put_multipart_opts(&self, path: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.script.play("put", path, self.objects.put_multipart_opts(path, options)).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.script.play(if options.head { "head" } else { "get" }, path, self.objects.get_opts(path, options)).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let this = self.clone();
        let delete = move |path: Path| {
            let Self { objects, script } = this.clone();
            async move {
                script.play("delete", &path, object_store::ObjectStoreExt::delete(&objects, &path)).await.map(|()| path)
            }
        };
        paths.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listed(prefix, self.objects.list(prefix))
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listed(prefix, self.objects.list_with_offset(prefix, offset))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.script.play("list", &prefix.cloned().unwrap_or_default(), self.objects.list_with_delimiter(prefix)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.script.play("put", to, self.objects.copy_opts(from, to, options)).await
    }
}
