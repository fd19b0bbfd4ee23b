//! Stands in for a registry with a token service, as NVIDIA's and SUSE's are. The lab tests have a real one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

const TOKEN: &str = "a-token";
const PAGE: usize = 2;

#[derive(Clone, Default)]
pub struct Contents {
    /// Each with its architectures. One with several is an index.
    pub tags: Vec<(String, Vec<&'static str>)>,
    /// `USER:PASSWORD`.
    pub login: Option<&'static str>,
    /// How many requests it turns away first.
    pub busy_for: usize,
}

pub struct Registry {
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub fn start(contents: Contents) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, requests) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<String>>>::default());
        let registry = Self { host: host.clone(), requests: requests.clone() };
        std::thread::spawn(move || {
            for (count, mut stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
                let target = header("GET ").split(' ').next().unwrap();
                requests.lock().unwrap().push(target.into());
                let (status, more, body) = match count < contents.busy_for {
                    true => (503, String::new(), Value::Null),
                    false => contents.answer(&host, target, header("authorization: "), header("accept: ")),
                };
                let _ = write!(stream, "HTTP/1.1 {status} -\r\n{more}Connection: close\r\n\r\n{body}");
            }
        });
        registry
    }

    pub fn requests_for(&self, part: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|target| target.contains(part)).count()
    }
}

impl Contents {
    fn answer(&self, host: &str, target: &str, authorization: &str, accept: &str) -> (u16, String, Value) {
        let plain = |status, body| (status, String::new(), body);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        if path == "/token" {
            let is_known = self.login.is_none_or(|login| authorization == format!("Basic {}", STANDARD.encode(login)));
            let is_complete =
                query.starts_with("service=stand-in&scope=repository%3A") && query.ends_with("driver%3Apull");
            return if is_known && is_complete { plain(200, json!({"token": TOKEN})) } else { plain(401, Value::Null) };
        }
        if authorization != format!("Bearer {TOKEN}") {
            return (
                401,
                format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\",service=\"stand-in\"\r\n"),
                Value::Null,
            );
        }
        let platform = |architecture: &str| json!({"os": "linux", "architecture": architecture});
        match path.strip_prefix("/v2/").and_then(|rest| rest.split_once("driver/")?.1.split_once('/')) {
            Some(("manifests", tag)) => match self.tags.iter().find(|(name, _)| name == tag).map(|(_, all)| &all[..]) {
                Some([only]) if accept.contains("oci.image.manifest") => {
                    plain(200, json!({"config": {"digest": format!("sha256:{only}")}}))
                }
                Some(all) if accept.contains("oci.image.index") => plain(
                    200,
                    json!({"manifests": Vec::from_iter(all.iter().map(|it| json!({"platform": platform(it)})))}),
                ),
                _ => plain(404, Value::Null),
            },
            Some(("blobs", digest)) => plain(200, platform(digest.trim_start_matches("sha256:"))),
            Some(("tags", "list")) => {
                let from: usize = query.strip_prefix("from=").map_or(0, |from| from.parse().unwrap());
                let next = (from + PAGE < self.tags.len())
                    .then(|| format!("Link: <{path}?from={}>; rel=\"next\"\r\n", from + PAGE));
                let tags = Vec::from_iter(self.tags.iter().skip(from).take(PAGE).map(|(name, _)| name));
                (200, next.unwrap_or_default(), json!({"tags": tags}))
            }
            _ => plain(404, Value::Null),
        }
    }
}
