// Paints the timeline's colours pixel by pixel, so that the cost of a frame depends on its area
// and hardly on the number of events.

/** @import { Activity } from "#activity" */
/** @import { Paint } from "#palette" */

const PERIOD = 6;

/**
 * Waiting is hatched and the runtime dotted, so that they differ from work in more than hue.
 * @param {Paint} paint
 * @returns {number[]} For each column of a tile, a bit for each row that is paler.
 */
function textureOf(paint) {
  return Array.from({ length: PERIOD }, (_, x) => {
    if (paint.class === "wait") return 1 << (PERIOD - 1 - x);
    return paint.class === "runtime" && x % 3 === 0 ? 0b001001 : 0;
  });
}

/**
 * @param {string} colour As `#rrggbb`.
 * @returns {number} The opaque pixel, on a little-endian machine.
 */
function pixelOf(colour) {
  const rgb = parseInt(colour.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/**
 * @param {number} under
 * @param {number} over
 * @param {number} opacity
 */
function mix(under, over, opacity) {
  const weight = Math.round(opacity * 256);
  const redBlue = ((under & 0xff00ff) * (256 - weight) + (over & 0xff00ff) * weight) >>> 8;
  const green = ((under & 0xff00) * (256 - weight) + (over & 0xff00) * weight) >>> 8;
  return 0xff000000 | (redBlue & 0xff00ff) | (green & 0xff00);
}

export class Raster {
  /** @type {Map<Activity, Float32Array>} */
  #meanColours = new Map();

  /**
   * @param {number} width
   * @param {number} height
   * @param {Paint[]} paints
   * @param {{dark: boolean, background: string}} theme
   */
  constructor(width, height, paints, { dark, background }) {
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.pixels = new Int32Array(this.image.data.buffer);
    this.background = pixelOf(background);
    this.solid = Int32Array.from(paints, ({ colours }) => pixelOf(colours[Number(dark)]));
    this.paler = this.solid.map((pixel, paint) =>
      mix(pixel, this.background, paints[paint].class === "wait" ? 0.45 : 0.7),
    );
    this.textures = Uint8Array.from(paints.flatMap(textureOf));
    /** Nothing is painted above this. */
    this.ceiling = 0;
  }

  clear() {
    this.pixels.fill(this.background);
    this.ceiling = 0;
  }

  /**
   * @param {number} x
   * @param {number} top
   * @param {number} bottom
   * @param {number} paint
   */
  #column(x, top, bottom, paint, opacity = 1) {
    const { pixels, width } = this;
    const solid =
      opacity < 1 ? mix(this.background, this.solid[paint], opacity) : this.solid[paint];
    const paler = this.paler[paint];
    const texture = opacity < 1 ? 0 : this.textures[paint * PERIOD + (x % PERIOD)];
    const last = Math.min(bottom, this.height);
    for (let y = Math.max(top, this.ceiling); y < last; y++) {
      pixels[y * width + x] = texture && (texture >> (y % PERIOD)) & 1 ? paler : solid;
    }
  }

  /**
   * Stacks each column's shares from the bottom up.
   * @param {Float64Array} shares By column, and then by paint.
   * @param {number} full The sum of shares that fills the height.
   * @param {number} top
   * @param {number} height
   */
  stack(shares, full, top, height) {
    const paints = this.solid.length;
    for (let x = 0; x < this.width; x++) {
      let sum = 0;
      let floor = top + height;
      for (let paint = 0; paint < paints; paint++) {
        const share = shares[x * paints + paint];
        if (share < 1e-6) continue;
        sum += share;
        const roof = top + height - Math.round(Math.min(sum / full, 1) * height);
        this.#column(x, roof, floor, paint);
        floor = roof;
      }
    }
  }

  /**
   * The mean colour of each stretch.
   * @param {Activity} activity
   * @param {Uint8Array} paintOf By activity.
   */
  meanColours(activity, paintOf) {
    /** @param {number} paint */
    const channels = (paint) => [0, 8, 16].map((shift) => (this.solid[paint] >> shift) & 0xff);
    const means =
      this.#meanColours.get(activity) ?? activity.meanColours(Array.from(paintOf, channels));
    this.#meanColours.set(activity, means);
    return means;
  }

  /**
   * @param {Float32Array} colours By column: red, green, blue, and how much of it is covered.
   * @param {number} top
   * @param {number} height
   */
  band(colours, top, height) {
    const { pixels, width, background } = this;
    const [first, past] = [Math.max(top, this.ceiling), Math.min(top + height, this.height)];
    if (first >= past) return;
    for (let x = 0, at = 0; x < width; x++, at += 4) {
      const bare = 1 - colours[at + 3];
      const red = colours[at] + bare * (background & 0xff) + 0.5;
      const green = colours[at + 1] + bare * ((background >> 8) & 0xff) + 0.5;
      const blue = colours[at + 2] + bare * ((background >> 16) & 0xff) + 0.5;
      pixels[first * width + x] = 0xff000000 | (blue << 16) | (green << 8) | red;
    }
    for (let y = first + 1; y < past; y++) {
      pixels.copyWithin(y * width, first * width, (first + 1) * width);
    }
  }

  /**
   * Paints one row of events. A column that they only partly cover is paler.
   * @param {Uint8Array} paints By column.
   * @param {Float32Array} cover By column, from 0 to 1.
   * @param {number} top
   * @param {number} height
   */
  row(paints, cover, top, height) {
    for (let x = 0; x < this.width; x++) {
      if (cover[x] > 0) this.#column(x, top, top + height, paints[x], 0.31 + 0.7 * cover[x]);
    }
  }

  /**
   * The colour for text on a paint.
   * @param {number} paint
   */
  inkOn(paint) {
    const pixel = this.solid[paint];
    const light =
      0.3 * (pixel & 0xff) + 0.59 * ((pixel >> 8) & 0xff) + 0.11 * ((pixel >> 16) & 0xff);
    return light > 135 ? "#10141a" : "#ffffff";
  }
}
