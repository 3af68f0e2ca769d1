// The provider itself is part of piplug, and is upgraded with it.
import * as ai from "@earendil-works/pi-ai";

export default function (pi) {
  if (!pi.piplug?.provideClaude) throw new Error("it loads only through piplug, and needs a newer one than this");
  return pi.piplug.provideClaude(ai);
}
