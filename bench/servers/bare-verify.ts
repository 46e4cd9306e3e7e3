// The yardstick of a decision. When asked, it times libsodium verifies of messages as long as a signature base.
import { randomBytes } from 'node:crypto';
import sodium from 'sodium-native';

const [VERIFIES, MESSAGE_BYTES] = [100, 256];

const publicKey = Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES);
const secretKey = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES);
sodium.crypto_sign_keypair(publicKey, secretKey);

// A verify branches on its input, so one signature over and over would be faster than any real one.
function timeOne(): number {
  const [message, signature] = [randomBytes(MESSAGE_BYTES), Buffer.alloc(sodium.crypto_sign_BYTES)];
  sodium.crypto_sign_detached(signature, message, secretKey);
  const started = performance.now();
  if (!sodium.crypto_sign_verify_detached(signature, message, publicKey)) throw new Error('a good signature failed');
  return performance.now() - started;
}

process.on('message', () => process.send?.(Array.from({ length: VERIFIES }, timeOne)));
console.log('ready');
