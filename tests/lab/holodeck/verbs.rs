use std::fs;

use tempfile::TempDir;

use super::{HOST, environment, host, public_dns_name};
use crate::support::{Run, in_lab, lab};

/// The working directory, and the home.
struct User(TempDir);

impl User {
    fn run(&self, line: &str) -> Run {
        let mut command =
            lab(&["run", "env", &format!("HOME={}", self.0.path().display()), env!("CARGO_BIN_EXE_sheerleg")]);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(&self.0)
            .env("SHEERLEG_HOME", self.0.path().join("state"));
        Run::of(&mut command)
    }

    #[track_caller]
    fn prints(&self, line: &str) -> String {
        self.run(line).succeeded().stdout
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_script_for_holodeck_creates_uses_updates_and_deletes_an_environment() {
    let (hosts, user) = (host(), User(TempDir::new().unwrap()));
    let key = hosts.machines.state("id_ed25519");
    let file = environment(&hosts, key.to_str().unwrap(), "containerRuntime: {install: false, name: containerd}", "");
    user.write("env.yaml", &file);
    assert!(user.run("dryrun -f env.yaml").succeeded().stderr.contains("Dryrun succeeded"));
    assert_eq!(user.prints("list -q"), "");

    let created = user.run("create -f env.yaml").succeeded();
    assert_eq!(created.stdout, "my-env\n");
    assert!(created.stderr.contains("Successfully created instance: my-env\n"), "{}", created.stderr);
    hosts.sh(HOST, "test ! -e /etc/sheerleg");
    let cache_file = user.0.path().join(".cache/holodeck/my-env.yaml");
    assert_eq!(public_dns_name(&cache_file), hosts.address(HOST));
    let is_provisioned = || user.run("list -o json").succeeded().json()["instances"][0]["provisioned"] == true;
    assert!(!is_provisioned());
    assert_eq!(user.run("status my-env -l -o json").succeeded().json()["liveHealth"]["healthy"], true);

    logs_in(&user);
    copies(&user);

    user.prints("update my-env --add-runtime");
    hosts.sh(HOST, "systemctl is-active containerd");
    assert!(is_provisioned());
    let again = user.run("up my-env -o json").succeeded().json();
    assert_eq!(again["changes"], 0);
    assert!(again.to_string().contains("containerd"), "`up` keeps the update");
    assert_eq!(user.read("env.yaml"), file);

    user.write("env.yaml", &file.replace("install: false", "install: true"));
    let repeated = user.run("-q create --envFile env.yaml").succeeded();
    assert_eq!((&*repeated.stdout, &*repeated.stderr), ("my-env\n", ""));
    assert!(is_provisioned());
    user.write("other.yaml", &file.replace("containerRuntime", "# "));
    user.run("create -f other.yaml -p").failed(2, &["my-env"]);
    assert_eq!(user.prints("list -q"), "my-env\n");

    user.run("delete ghost my-env").failed(1, &["no cluster named ghost"]);
    assert_eq!(user.prints("list -q"), "");
    assert!(!cache_file.exists());
    hosts.sh(HOST, "test ! -e /etc/sheerleg");
}

fn logs_in(user: &User) {
    for form in ["my-env -- whoami", "my-env whoami", "my-env node-1 -- whoami", "my-env -n cp-0 -- whoami"] {
        assert_eq!(user.prints(&format!("ssh {form}")), "sheerleg\n", "{form}");
    }
    assert_eq!(user.prints("ssh my-env -- echo '$USER' '|' tr a-z A-Z"), "SHEERLEG\n");
    assert_eq!(user.run("ssh my-env exit 7").code, 7);
    user.write("ssh_config", &user.prints("get ssh-config my-env"));
    let config = user.0.path().join("ssh_config");
    assert_eq!(in_lab(&["ssh", "-F", config.to_str().unwrap(), "holodeck-my-env", "whoami"]), "sheerleg\n");
}

fn copies(user: &User) {
    user.write("tree/a b", "1");
    user.write("tree/below/.hidden", "2");
    user.run("scp tree my-env:copy").failed(2, &["is a directory", "-r"]);
    user.prints("scp 'tree/a b' my-env:new/place/");
    user.prints("scp 'tree/a b' 'my-env:~/new/$(renamed)'");
    for _ in 0..2 {
        user.prints("scp -r tree/ my-env:new");
        user.prints("scp my-env:new/ back/here --recursive");
    }
    let listed = user.prints("ssh my-env -- 'find new -type f | LC_ALL=C sort'");
    assert_eq!(listed, "new/$(renamed)\nnew/a b\nnew/below/.hidden\nnew/place/a b\n");
    assert_eq!(fs::read_dir(user.0.path().join("back/here")).unwrap().count(), 4);
    user.prints("scp my-env:new/below/.hidden logs/");
    assert_eq!([user.read("back/here/below/.hidden"), user.read("logs/.hidden")], ["2", "2"]);
    user.run("scp my-env:new one").failed(2, &["is a directory"]);
    user.run("scp my-env:absent one").failed(1, &["absent"]);
    user.run("scp env.yaml my-env:/etc/new/one").failed(1, &["Permission denied"]);
}
