import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Latencies, type LatencySummary } from '../../src/load/latency.js';

/** What a server has done since its last reading. */
export interface Reading {
  /** User and system time, of all its threads. */
  cpuMicroseconds: number;
  decisions: LatencySummary;
  /** Absent for a server that writes none. */
  receipts?: number;
}

/** A server's side of the benchmark: it says where it listens, gives a reading when asked, and ends with its parent. */
export class Probe {
  private decisions = new Latencies();
  private cpu = process.cpuUsage();
  private receipts = 0;

  decided(milliseconds: number): void {
    this.decisions.record(milliseconds);
  }

  announce(url: string, receiptsSoFar?: () => number): void {
    process.on('message', () => process.send?.(this.read(receiptsSoFar?.())));
    process.on('disconnect', () => process.exit());
    process.send?.(url);
  }

  listen(server: Server): void {
    server.keepAliveTimeout = 0;
    server.listen(0, '127.0.0.1', () => {
      this.announce(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    });
  }

  private read(receiptsSoFar: number | undefined): Reading {
    const { user, system } = process.cpuUsage(this.cpu);
    const receipts = receiptsSoFar === undefined ? undefined : receiptsSoFar - this.receipts;
    const reading = { cpuMicroseconds: user + system, decisions: this.decisions.summary(), receipts };
    this.decisions = new Latencies();
    this.receipts = receiptsSoFar ?? 0;
    this.cpu = process.cpuUsage();
    return reading;
  }
}
