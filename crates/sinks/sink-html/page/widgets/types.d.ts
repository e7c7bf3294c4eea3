interface Column<Row> {
  label: string;
  holdsNames?: boolean;
  /** A number sorts it. A string is its whole text, where that is shortened. */
  cell(row: Row): [text: string, value: number | string | null];
  style?(row: Row): string;
  /** The length of a bar behind it, from 0 to 1. */
  share?(row: Row): number;
  /** The style of a coloured square before it. */
  swatch?(row: Row): string | undefined;
  /** A picture, by which the table cannot be sorted. */
  draw?(row: Row): Node | null;
}

interface TableActions<Row> {
  /** For the address. By default it is the row's index. */
  idOf?(row: Row): string;
  chose?(row: Row | undefined): void;
  /** On Enter or a double click. */
  open?(row: Row): void;
}

/** What is particular to one chart. A spot is whatever it has at one place. */
interface Drawing<Spot> {
  draw(width: number): { height: number; parts: import("../dom.js").Child[] };
  spotAt(x: number, y: number): Spot | undefined;
  /** Without one to start from, it is the one that matters most. */
  beside(spot: Spot | undefined, across: number, down: number): Spot;
  describe(spot: Spot): [title: string, facts: [string, string][]];
  /** A path around it. */
  outline(spot: Spot): string;
  /** With this, a click only chooses. */
  chose?(spot: Spot): void;
  open?(spot: Spot): void;
}
