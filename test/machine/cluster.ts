import { exampleIn } from '../support/examples.js';
import { IMAGE } from '../kubernetes/pods.js';
import { sh } from './guest.js';
import { PACKAGE, quote } from './support.js';

export const CHART = `${PACKAGE}/deploy/helm/cortexgate`;
export const WAIT = '--timeout=20m';

export const kubectl = (words) => sh(`kubectl -n agents ${words}`);
export const get = async (words) => JSON.parse(await kubectl(`get ${words} -o json`));
export const rollout = (name) => kubectl(`rollout status deployment/${name} ${WAIT}`);
export const injectorRollout = `kubectl -n cortexgate rollout status deployment/cortexgate-injector ${WAIT}`;

/** Returns what kubectl prints, with its warnings. The flags spare the emulated processors the OpenAPI schema. */
export const apply = (items, namespace = 'agents') =>
  sh(
    `kubectl -n ${namespace} apply --validate=false --openapi-patch=false -f - 2>&1`,
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );

export const object = (kind, name, rest = {}) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });
export const configMap = (name, config: string, more = {}) =>
  object('ConfigMap', name, { data: { 'cortexgate.yaml': config, ...more } });

/** Installs the packed chart unless it is there, and removes what earlier scenarios left, except the agents in `kept`. */
export function prepareCluster(kept: string[] = []) {
  const selector = quote(['scenario', ...kept.map((name) => `app!=${name}`)].join());
  return sh(`use-kubernetes
    if ! kubectl -n cortexgate get deployment/cortexgate-injector; then
      helm install cortexgate ${CHART} -n cortexgate --create-namespace --set image=${IMAGE},injector.replicas=1
      for name in agents egress privileged; do kubectl create namespace $name; done
      kubectl label namespace agents pod-security.kubernetes.io/enforce=restricted
    fi
    kubectl -n cortexgate scale deployment/cortexgate-injector --replicas=1
    kubectl delete deployments,jobs,services,pvc,networkpolicies --all-namespaces -l ${selector} --wait=false
    kubectl delete pods --all-namespaces -l ${selector} --now ${WAIT}
    kubectl delete pv --all ${WAIT}
    ${injectorRollout}`);
}

/** The Deployment and the Service of the Kubernetes page under another name. `edit` gets the pod's spec and its agent. */
export function documentedAgent(name, annotations = {}, edit?: (spec: any, agent: any) => unknown) {
  const [deployment, service] = exampleIn('kubernetes.md', 'kind: Deployment');
  const { metadata, spec } = deployment.spec.template;
  deployment.metadata = service.metadata = { name, labels: { app: name, scenario: '' } };
  deployment.spec.selector.matchLabels = service.spec.selector = { app: name };
  Object.assign(metadata.labels, { app: name, scenario: '' });
  for (const [key, value] of Object.entries(annotations)) metadata.annotations[`cortexgate/${key}`] = value;
  // One second, the default, is too short for a relayed probe on an emulated processor.
  spec.containers[0].readinessProbe.timeoutSeconds = 10;
  edit?.(spec, spec.containers[0]);
  return [deployment, service];
}

export async function podOf(app, namespace = 'agents') {
  const { items } = await get(`pods -n ${namespace} -l app=${app}`);
  return items.find(({ metadata }) => !metadata.deletionTimestamp);
}

export const serviceUrl = async (name) => `http://${(await get(`service ${name}`)).spec.clusterIP}`;

/** Runs a command in the agent's own container, and reads its output as JSON. */
export const inAgent = async (name, command) =>
  JSON.parse(await kubectl(`exec deployment/${name} -c agent -- ${command}`));
