/**
 * A set for members that come and go thousands of times a second. A `Set` or `Map` used so keeps each outgrown table
 * linked to the next, with its members: once one table is old, every later request is kept until a full collection.
 */
export class Roster<T> {
  private readonly places: { member: T; index: number }[] = [];

  get size(): number {
    return this.places.length;
  }

  /** Gives the function that takes the member out again. */
  add(member: T): () => void {
    const place = { member, index: this.places.length };
    this.places.push(place);
    return () => {
      const last = this.places[place.index] === place ? this.places.pop() : undefined;
      if (!last || last === place) return;
      last.index = place.index;
      this.places[place.index] = last;
    };
  }

  /** A copy, in no order. */
  members(): T[] {
    return this.places.map(({ member }) => member);
  }
}
