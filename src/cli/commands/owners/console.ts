import type { PasskeyView } from '../../../servers/admin/endpoints/passkeys.js';
import type { SessionView } from '../../../servers/admin/endpoints/sign-in.js';
import { callAdmin } from '../../admin-api.js';
import { connect } from '../../connect.js';
import type { CliCommand, RemoteOptions } from '../../options.js';
import { formatTime, show, table, warn } from '../../output.js';

type Link = Record<'path' | 'expires_at', string> & { url?: string };

/** Browsers offer WebCrypto only in a secure context: over HTTPS, or from this machine under one of these names. */
export function hasWebCrypto({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost\.?)$/.test(hostname);
}

async function link(options: RemoteOptions): Promise<void> {
  const transport = connect(options, 'operator');
  const { path, expires_at, url: configured } = await transport.call<Link>('POST', '/admin/console/links');
  const direct = transport.url + path;
  const url = configured ?? direct;
  show(options, { url, expires_at }, () => [
    url,
    `It works once, until ${formatTime(expires_at)}. Whoever opens it is signed in as you.`,
    url !== direct && hasWebCrypto(new URL(direct)) && `If console_url cannot be reached from here, open ${direct}`,
  ]);
  const address = new URL(url);
  if (hasWebCrypto(address)) return;
  warn(
    `A browser has no WebCrypto at ${address.origin}, so the console cannot sign in there: it needs HTTPS or localhost.`,
    'Serve the admin port with TLS, or forward it to this machine (ssh -L, kubectl port-forward) and give that --url.',
  );
}

async function list(options: RemoteOptions): Promise<void> {
  const response = await callAdmin<{ sessions: SessionView[] }>(options, 'GET', 'console/sessions');
  show(options, response, () => {
    const rows = response.sessions.map(({ id, name, created_at, expires_at }) => {
      return { id, name, since: formatTime(created_at), expires: formatTime(expires_at) };
    });

    return table(rows, 'Nobody is signed in.');
  });
}

async function end(options: RemoteOptions, id: string): Promise<void> {
  const response = await callAdmin<{ id: string }>(options, 'DELETE', `console/sessions/${encodeURIComponent(id)}`);
  show(options, response, () => `${response.id} is signed out.`);
}

async function listPasskeys(options: RemoteOptions): Promise<void> {
  const response = await callAdmin<{ passkeys: PasskeyView[] }>(options, 'GET', 'console/passkeys');
  show(options, response, () => {
    const rows = response.passkeys.map(({ id, name, origin, created_at, used_at, label }) => {
      return { id, name, origin, added: formatTime(created_at), used: formatTime(used_at), label };
    });
    return table(rows, 'There are no passkeys. To add one, sign in with cortexgate console, and select your name.');
  });
}

async function removePasskey(options: RemoteOptions, id: string): Promise<void> {
  const response = await callAdmin<{ id: string }>(options, 'DELETE', `console/passkeys/${encodeURIComponent(id)}`);
  show(options, response, () => `${response.id} is removed, and the sign-ins that were made with it have ended.`);
}

export function webConsole(program: CliCommand): void {
  const group = program
    .command('console')
    .description('print a one-time link to the web console; manage sign-ins and passkeys');
  const linkDescription = 'print a link that signs a browser in as you, an operator or an owner (the default)';
  group.operatorCommand('link', linkDescription, { isDefault: true }).run(link);
  group.operatorCommand('list', 'list sign-ins: all for an operator, their own for an owner').run(list);
  group.operatorCommand('end <id>', 'end a sign-in').run(end);
  group.operatorCommand('passkeys', 'list passkeys: all for an operator, their own for an owner').run(listPasskeys);
  group.operatorCommand('remove-passkey <id>', 'remove a passkey, and end its sign-ins').run(removePasskey);
}
