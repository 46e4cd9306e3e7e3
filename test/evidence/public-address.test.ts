import { expect, test } from 'vitest';
import { isPublicAddress } from '../../src/evidence/claims/public-address.js';

const ADDRESSES = {
  public: '1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 2606:4700::1111',
  unspecified: '0.0.0.0 0.1.2.3 ::',
  loopback: '127.0.0.1 127.255.255.254 ::1 0:0:0:0:0:0:0:1',
  private: '10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fc00::1 fd12::1 fec0::1',
  shared: '100.64.0.0 100.127.255.255',
  'link-local': '169.254.0.1 169.254.255.255 fe80::1 fe80::1%eth0 2606:4700::1111%eth0',
  reserved: '192.0.0.1 198.18.0.1 198.19.255.255 240.0.0.1 255.255.255.255 100::1 2001:2::1 4000::1',
  'for documentation': '192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1',
  multicast: '224.0.0.1 239.255.255.255 ff02::1',
  'wrapping IPv4': '::ffff:127.0.0.1 ::ffff:1.1.1.1 ::7f00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1',
  'not an address': 'localhost 2130706433 0x7f.0.0.1 0177.0.0.1 127.1 1.1.1.1:443 [::1] 1.1.1.1/8',
};

test.each(Object.entries(ADDRESSES))('addresses that are %s', (kind, list) => {
  const addresses = list.split(' ');
  expect(addresses.filter(isPublicAddress)).toEqual(kind === 'public' ? addresses : []);
});
