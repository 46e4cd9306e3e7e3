import { chmodSync, existsSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentPod, injected, localConfig } from '../kubernetes/pods.js';
import { startLogging } from '../kubernetes/processes.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { makeNamespace } from './support/namespaces.js';
import { output } from './support/programs.js';

/** A script for a new mount namespace. It mounts the image read-only, with a config folder and a state volume. */
const READ_ONLY_ROOT = `
  root=$1 config=$2 state=$3 user=$4; shift 4
  mount --bind "$root" "$root"
  mount -o remount,bind,ro "$root"
  mount -t proc proc "$root/proc"
  mount --bind -o ro "$config" "$root/etc/cortexgate"
  mount --bind "$state" "$root/var/lib/cortexgate"
  exec chroot --userspec="$user" "$root" "$@"`;

const npmSetting = async (name) => (await output(['npm', 'config', 'get', name])).trim();

test(
  'the image builds, and its entry point serves without root on a read-only file system',
  { timeout: 900_000 },
  async () => {
    const folder = scratchFolder();
    const storage = ['--storage-driver=vfs', `--root=${folder}/storage`, `--runroot=${folder}/run`];
    const buildah = async (words: string) => (await output(['buildah', ...storage, ...words.split(' ')])).trim();

    const base = await buildah('from scratch');
    await output(['bash', 'test/system/support/base-image.sh', await buildah(`mount ${base}`)]);
    // Inside the build, npm uses this machine's cache, registry and CA certificates.
    const [cache, registry] = await Promise.all(['cache', 'registry'].map(npmSetting));
    const settings = [
      `npm_config_registry=${registry}`,
      'npm_config_prefer_offline=true',
      'npm_config_cache=/npm-cache',
    ];
    if (process.env.NODE_EXTRA_CA_CERTS) {
      await buildah(`copy ${base} ${realpathSync(process.env.NODE_EXTRA_CA_CERTS)} /etc/authorities.pem`);
      settings.push('NODE_EXTRA_CA_CERTS=/etc/authorities.pem');
    }
    await buildah(`config --env PATH=/usr/bin --env ${settings.join(' --env ')} ${base}`);
    await buildah(`commit --rm ${base} localhost/base:1`);
    const build = `bud --isolation chroot --pull-never --build-arg BASE=localhost/base:1 --volume ${cache}:/npm-cache`;
    await buildah(`${build} -f deploy/Dockerfile -t localhost/cortexgate:test .`);

    const { User, Env, Entrypoint, Cmd } = JSON.parse(await buildah('inspect localhost/cortexgate:test')).OCIv1.config;
    const root = await buildah(`mount ${await buildah('from --pull-never localhost/cortexgate:test')}`);
    expect(User).toBe('65532:65532');
    expect(['src', 'node_modules/typescript'].filter((path) => existsSync(join(root, 'app', path)))).toEqual([]);

    const config = scratchFolder();
    chmodSync(config, 0o755);
    writeFileSync(join(config, 'cortexgate.yaml'), localConfig({ upstream: 'http://127.0.0.1:8000' }));
    // A container engine fills a new volume with a copy of the image's folder, and keeps its owner.
    const state = join(folder, 'state');
    await output(['cp', '-a', join(root, 'var/lib/cortexgate'), state]);
    const network = await makeNamespace();
    await network.startAgent('127.0.0.1');
    const inImage = (user) => [
      ...network.enter,
      'unshare',
      '--mount',
      'sh',
      '-ec',
      READ_ONLY_ROOT,
      'sh',
      root,
      config,
      state,
      user,
    ];
    const gateway = await startLogging([...inImage(User), 'env', ...Env, ...Entrypoint, ...Cmd]);

    const push = (headers) =>
      network.fetch(`http://127.0.0.1:8080${PUSH}`, { method: 'POST', headers, body: messageFrom(planner) });
    expect((await push({})).status).toBe(401);
    expect(await push(planner.jis())).toEqual({ status: 200, text: 'agent' });
    expect((await network.fetch('http://127.0.0.1:9901/metrics')).text).toContain('implementation="libsodium"');
    expect(await gateway.stop()).toBe(0);

    const [{ command }] = injected(agentPod({ capture: 'redirect' })).spec.initContainers;
    await output([...inImage('0:0'), 'env', ...Env, ...command]);
    expect(await output([...network.enter, 'nft', 'list', 'ruleset'])).toContain('dport 8000 redirect to :15080');
  },
);
