declare module "*.css";

// The part of it that the page uses. Its package has no types.
declare module "d3-flame-graph" {
  import type { Selection } from "d3-selection";

  export interface Drawn<Datum> {
    data: Datum;
  }

  interface Chart<Datum> {
    (holder: Selection<HTMLDivElement, Datum, null, undefined>): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(milliseconds: number): this;
    setColorMapper(colour: (drawn: Drawn<Datum>) => string): this;
    setLabelHandler(label: (drawn: Drawn<Datum>) => string): this;
    onHover(handle: (drawn: Drawn<Datum>) => void): this;
  }

  export default function flamegraph<Datum>(): Chart<Datum>;
}
