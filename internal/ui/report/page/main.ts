import { load } from "./data.ts";
import { showDetails } from "./details.ts";
import { byID } from "./dom.ts";
import { showGroups } from "./groups.ts";
import { showMoments } from "./moments.ts";
import { showStudy } from "./study.ts";
import { showTimeline } from "./timeline.ts";
import "./page.css";

const { tree, profile, groups } = await load(byID("data").textContent);
if (groups) showGroups(groups, tree);
if (profile) {
  showTimeline(profile);
  showDetails(profile, tree);
  showMoments(profile, tree);
  if (profile.study) showStudy(profile.study);
}
document.body.ariaBusy = "false";
