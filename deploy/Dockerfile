# From the root of the repository: docker build -f deploy/Dockerfile -t cortexgate:0.2.0 .
ARG BASE=docker.io/library/node:24-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -rf dist/.tsbuildinfo node_modules/sodium-native/prebuilds/android-* node_modules/sodium-native/prebuilds/darwin-* \
    node_modules/sodium-native/prebuilds/ios-* node_modules/sodium-native/prebuilds/win32-*

FROM ${BASE}
# Only the annotation cortexgate/capture: redirect uses nft. A base without apt must already have it.
RUN if command -v apt-get >/dev/null; then \
    apt-get update && apt-get install -y --no-install-recommends nftables && rm -rf /var/lib/apt/lists/*; \
  fi \
  && mkdir -p /etc/cortexgate /var/lib/cortexgate \
  && chown 65532:65532 /var/lib/cortexgate
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production \
  CORTEXGATE_CONFIG=/etc/cortexgate/cortexgate.yaml \
  CORTEXGATE_LISTEN=[::]:8080 \
  CORTEXGATE_ADMIN=[::]:9901 \
  CORTEXGATE_STATE=/var/lib/cortexgate/state
USER 65532:65532
EXPOSE 8080 9901
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
