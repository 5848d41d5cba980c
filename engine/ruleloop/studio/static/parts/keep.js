import { html } from "../vendor/preact.js";
import { complain, edit, toast } from "../server.js";
import { t } from "../words.js";
import { Button } from "./basics.js";

const NAME_CHARACTERS = 60;

/** Makes a test of a conversation, named after its first message. */
export function SaveAsTest({ job, session, turns }) {
  function done({ file, saved }) {
    const text = saved
      ? t("Saved in {file}. It holds what was said, so read it before you share it.", { file })
      : t("Added to {file}. It will be saved with your other changes.", { file });
    toast.set({ tone: "good", text });
  }
  function keep() {
    const name = `${[...turns[0].text].slice(0, NAME_CHARACTERS).join("")} (${session})`;
    edit(job, { session, name }).then(done, complain);
  }
  return html`<${Button} icon="review" disabled=${!turns.length} onClick=${keep}>${t("Save as a test")}<//>`;
}
