// Finds the sheerleg of this checkout: the user's, the release's, or one built here.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { statusOf } from './child.mjs';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const ARCHITECTURES = { x64: 'x86_64', arm64: 'aarch64' };
const SYSTEMS = { linux: 'unknown-linux-musl', darwin: 'apple-darwin' };
const DOWNLOAD_MILLISECONDS = 120_000;

const sha256 = (content) => createHash('sha256').update(content).digest('hex');

export async function binary() {
  const given = process.env.INPUT_SHEERLEG_BINARY?.trim();
  if (given && existsSync(given)) return resolve(given);
  // In the post step, it may have gone with the workspace.
  if (given && !process.env.STATE_name) throw new Error(`the input sheerleg_binary is ${given}, which does not exist`);
  if (!SYSTEMS[process.platform]) throw new Error('sheerleg needs a Linux or macOS runner');

  const root = join(process.env.RUNNER_TEMP, `sheerleg-${sha256(CHECKOUT).slice(0, 12)}`);
  const path = join(root, 'bin', 'sheerleg');
  if (!existsSync(path)) {
    mkdirSync(join(root, 'bin'), { recursive: true });
    if (!(await download(root))) await build(root);
  }
  return path;
}

// Only the tag of this checkout's own version has a binary that matches it.
async function download(root) {
  const { GITHUB_SERVER_URL: server, GITHUB_ACTION_REPOSITORY: repository, GITHUB_ACTION_REF: tag } = process.env;
  const [, version] = readFileSync(join(CHECKOUT, 'Cargo.toml'), 'utf8').match(/^version = "(.+)"$/m);
  if (!repository || tag !== `v${version}`) return false;

  const name = `sheerleg-${tag}-${ARCHITECTURES[process.arch]}-${SYSTEMS[process.platform]}.tar.gz`;
  const get = async (file) => {
    const url = `${server}/${repository}/releases/download/${tag}/${file}`;
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_MILLISECONDS) });
    if (!response.ok) throw new Error(`${url} gave ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  };
  let archive, sums;
  try {
    [archive, sums] = await Promise.all([get(name), get('SHA256SUMS')]);
  } catch (error) {
    console.error(`warning: cannot download the release, so it is built: ${error.message}`);
    return false;
  }
  if (!sums.toString().split('\n').includes(`${sha256(archive)}  ${name}`)) {
    throw new Error(`${name} does not have the checksum that the release gives for it`);
  }
  writeFileSync(join(root, name), archive);
  if (await statusOf('tar', ['-xzf', name, '-C', 'bin', 'sheerleg'], { cwd: root })) {
    throw new Error(`cannot unpack ${name}`);
  }
  return true;
}

// Unoptimised, since sheerleg mostly waits, and the job waits for the compiler. Build scripts get no secret.
async function build(root) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(INPUT|AWS|STATE)_/.test(name)));
  const words = ['install', '--locked', '--debug', '--path', '.', '--root', root, '--target-dir', join(root, 'target')];
  const status = await statusOf('cargo', words, { cwd: CHECKOUT, env }).catch(() => 1);
  if (status) {
    throw new Error("cannot build sheerleg with cargo; install Rust first, use a release's tag, or set sheerleg_binary");
  }
}
