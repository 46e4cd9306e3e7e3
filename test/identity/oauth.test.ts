import * as client2 from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import Provider from 'oidc-provider';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { approve, holdsOf, mcpPolicy, serve, toolCall, waitForOneHold } from '../protocols/support.js';
import { stepClock } from '../support/clock.js';
import { newKeyPair } from '../support/key-pair.js';
import { Rig } from '../support/rig.js';
import { bearer, startWithIssuer } from './issuer.js';

const INFO = { name: 'test', version: '1' };
const CALLBACK = 'http://127.0.0.1/callback';

/** A real authorisation server, with dynamic registration, a sign-in form and JWT access tokens for any resource. */
async function startAuthorisationServer() {
  const handlers: any[] = [];
  const url = await serve((request, response) => handlers[0](request, response));
  const key = newKeyPair('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(url, {
    jwks: { keys: [key] },
    cookies: { keys: ['test'] },
    scopes: ['openid', 'tools'],
    issueRefreshToken: () => true,
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_context, audience) => ({
          audience,
          scope: 'tools',
          accessTokenFormat: 'jwt',
          accessTokenTTL: 600,
        }),
      },
    },
  });
  handlers.push(provider.callback());
  return url;
}

/** Does what a person does in a browser: signs in and consents. Returns the query that comes back to the client. */
async function signIn(start: URL, login: string) {
  const cookies = new Map<string, string>();
  let [url, body] = [start.href, undefined as URLSearchParams | undefined];
  while (!url.startsWith(CALLBACK)) {
    const headers = { cookie: [...cookies.values()].join('; ') };
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0]!, cookie.split(';')[0]!);
    const [page, location] = [await response.text(), response.headers.get('location')];
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) throw new Error(page);
    url = new URL(location ?? url, url).href;
    body = location ? undefined : new URLSearchParams({ prompt: prompt!, login, password: 'any' });
  }
  return new URL(url).searchParams;
}

/** What an application gives the MCP client: storage, and a way to open a browser. It knows nothing of the issuer. */
function application() {
  const saved: any = {};
  const provider = {
    redirectUrl: CALLBACK,
    clientMetadata: {
      redirect_uris: [CALLBACK],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (state) => void (saved.discovery = state),
    redirectToAuthorization: (url) => void (saved.url = url),
  };
  return { saved, provider };
}

function shop(seen: any[]) {
  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer(INFO);
      server.registerTool('refund', { inputSchema: z.object({ amount: z.number() }) }, ({ amount }) => ({
        content: [{ type: 'text', text: `refunded ${amount}` }],
      }));
      return server;
    }),
  );
  return serve((request, response) => (seen.push(request.headers), handle(request, response)));
}

const SDKS: Record<string, any> = {
  1: {
    Client,
    StreamableHTTPClientTransport,
    UnauthorizedError,
    finish: (transport, query) => transport.finishAuth(query.get('code')),
  },
  2: { ...client2, finish: (transport, query) => transport.finishAuth(query) },
};

test.each(['1', '2'])(
  'the MCP client, version %s, finds the issuer, signs a person in and calls a tool',
  async (version) => {
    const [sdk, seen] = [SDKS[version], [] as any[]];
    const [issuer, upstream] = [await startAuthorisationServer(), await shop(seen)];
    const rig = await Rig.start((config) => {
      mcpPolicy(config);
      config.upstream = upstream;
      config.actors['*.corp.aint'] = { relation: { intents: ['*'] } };
      config.policy.intents.pay = {
        rules: [{ when: "actor == 'intern.corp.aint'", then: 'deny' }],
        budget: { sum: 'args.amount', limit: 100, per: '1d' },
      };
    });
    const url = new URL(`${rig.url}/mcp`);
    await rig.reconfigure((config) => {
      config.issuers = { corp: { issuer, audience: url.href, name: '{sub}.corp.aint', scopes: ['tools'] } };
    });

    async function connectAs(login) {
      const { saved, provider } = application();
      const transport = () => new sdk.StreamableHTTPClientTransport(url, { authProvider: provider });
      const first = transport();
      await expect(new sdk.Client(INFO).connect(first)).rejects.toThrow(sdk.UnauthorizedError);
      expect(saved.url.origin).toBe(issuer);
      await sdk.finish(first, await signIn(saved.url, login));
      const client = new sdk.Client(INFO);
      await client.connect(transport());
      onTestFinished(() => client.close());
      const refund = async (amount) =>
        (await client.callTool({ name: 'refund', arguments: { amount } })).content[0].text;
      return { saved, refund };
    }

    const ada = await connectAs('ada');
    expect(await ada.refund(80)).toBe('refunded 80');
    expect(await ada.refund(30)).toContain('has not run');
    expect(await holdsOf(rig)).toMatchObject([{ actor: 'ada.corp.aint' }]);
    await approve(rig, await waitForOneHold(rig));

    // The token expires, the client refreshes it, and the pass is still this person's.
    const firstToken = ada.saved.tokens.access_token;
    stepClock(601);
    expect(await ada.refund(30)).toBe('refunded 30');
    expect(ada.saved.tokens.access_token).not.toBe(firstToken);

    expect(await (await connectAs('bob')).refund(80)).toBe('refunded 80');
    expect(await (await connectAs('intern')).refund(1).catch(String)).toContain('denied');
    expect(seen.filter((headers) => headers.authorization)).toEqual([]);
    const payments = rig.receipts().filter(({ event, action }) => event === 'decision' && action === 'pay');
    expect(payments.map(({ actor, decision }) => `${actor} ${decision}`)).toEqual(
      expect.arrayContaining([
        'ada.corp.aint admit',
        'ada.corp.aint hold',
        'bob.corp.aint admit',
        'intern.corp.aint reject',
      ]),
    );
  },
);

test('the challenge and the metadata use public_url, and only MCP routes have them', async () => {
  const { rig, issuer } = await startWithIssuer((config) => {
    config.public_url = 'https://agents.example/shop';
    config.policy.routes.push({ path: '/mcp', protocol: 'mcp', action: 'work' });
  });
  const link = 'resource_metadata="https://agents.example/shop/.well-known/oauth-protected-resource/mcp"';
  const challengeTo = async (path, headers = {}) =>
    (await rig.send('POST', path, headers, toolCall('look'))).headers['www-authenticate'];
  expect(await challengeTo('/mcp')).toBe(`Bearer ${link}`);
  expect(await challengeTo('/mcp', bearer(issuer.token({ aud: 'other' })))).toBe(
    `Bearer error="invalid_token", ${link}`,
  );
  expect(await challengeTo('/work')).toBeUndefined();

  const metadataOf = (path) => rig.send('GET', `/.well-known/oauth-protected-resource${path}`);
  expect((await metadataOf('/mcp')).json).toEqual({
    resource: 'https://agents.example/shop/mcp',
    authorization_servers: [issuer.url],
    bearer_methods_supported: ['header'],
  });
  expect((await metadataOf('')).json.resource).toBe('https://agents.example/shop');
  expect((await metadataOf('/work')).status).toBe(401);

  await rig.reconfigure((config) => delete config.issuers);
  expect((await metadataOf('/mcp')).status).toBe(401);
  expect(await challengeTo('/mcp')).toBeUndefined();
});
