// The call page. Each part listens to `state` and to the room's topics, and reaches the server through `session`.

import "../ring/ring.js";
import "../ring/shapes.js";
import "../windows/activity.js";
import "../windows/boards.js";
import "../windows/cards.js";
import "../windows/decisions.js";
import "../windows/invite.js";
import "../windows/transcript.js";
import "./banners.js";
import "./controls.js";
import "./floor.js";
import "./hands_free.js";
import "./meters.js";
import "./options.js";
import "./people.js";
import "./picking_up.js";
import "./sounds.js";
import "./title.js";
import "./trace.js";
import { rejoinAfterReload } from "./session.js";

rejoinAfterReload();
