import { redrawOn } from "./redrawing.js";

redrawOn("/settings/telephone", ["telephone"]);
