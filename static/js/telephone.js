import { redrawOn } from "./redrawing.js";

redrawOn("telephone", ["telephone"]);
