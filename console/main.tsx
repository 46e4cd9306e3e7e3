import { render } from 'preact';
import { App } from './app.js';

document.body.replaceChildren();
render(<App />, document.body);
